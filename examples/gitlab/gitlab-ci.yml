# Set TIEOUT_CONNECTION and the bucket's credentials as masked CI/CD variables.
verify-data:
  image:
    name: $CI_REGISTRY_IMAGE/tieout  # built from tieout's Dockerfile
    entrypoint: [""]
  variables:
    TIEOUT_STORE: s3://my-bucket/tieout/profiles.db
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - tieout verify --require-baseline --junit tieout.xml --markdown tieout.md
  artifacts:
    when: always
    paths: [tieout.md]
    reports:
      junit: tieout.xml
