"""Holds back a day's orders until they tie out. For Airflow 3, with tieout installed on its workers."""

from datetime import datetime

from airflow.exceptions import AirflowFailException
from airflow.sdk import Variable, dag, task

import tieout


@dag(schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False, default_args={"retries": 2})
def orders():
    # A TieoutError (the server is down, say) is retried. A finding is not: it would only be found again.
    @task
    def reconcile(ds=None):
        result = tieout.reconcile(
            connection=Variable.get("warehouse_secret_url"),
            source="raw.orders",
            target="mart.orders",
            key=["order_id"],
            sum=["amount"],
            where="order_date = :day",
            param={"day": ds},
        )
        if not result.passed:
            raise AirflowFailException(" ".join(finding.message for finding in result.anomalies))

    @task
    def gate():
        result = tieout.ci(connection=Variable.get("warehouse_secret_url"), store="s3://my-bucket/tieout/profiles.db")
        if not result.passed:
            raise AirflowFailException(" ".join(finding.message for finding in result.anomalies))

    reconcile() >> gate()


orders()
