# The context "data" holds TIEOUT_CONNECTION and the bucket's credentials.
version: 2.1
jobs:
  verify-data:
    docker:
      - image: cimg/python:3.13
    environment:
      TIEOUT_STORE: s3://my-bucket/tieout/profiles.db
    steps:
      - run: pip install git+https://github.com/OWNER/tieout
      - run: tieout verify --require-baseline --junit tieout.xml
      - store_test_results:
          path: tieout.xml
workflows:
  data:
    jobs:
      - verify-data:
          context: data
