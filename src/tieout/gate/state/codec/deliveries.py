"""The stored form of the files that were learned."""

from tieout.gate.state.codec.batches import Json
from tieout.gate.state.deliveries import Deliveries, Delivery, FolderListing
from tieout.model.schema import FileDays


def write_deliveries(deliveries: Deliveries) -> Json:
    return {
        "secret": deliveries.secret,
        "learned": [[one.at, one.content, one.name] for one in deliveries.learned],
        "twins": deliveries.twins,
        "time_column": deliveries.folder.time_column,
        "days": {version: [one.first, one.last, one.has_nulls] for version, one in deliveries.folder.days.items()},
    }


def read_deliveries(stored: Json) -> Deliveries:
    return Deliveries(
        secret=stored["secret"],
        learned=[Delivery(at=at, content=content, name=name) for at, content, name in stored["learned"]],
        twins=stored["twins"],
        folder=FolderListing(
            stored["time_column"], {version: FileDays(*days) for version, days in stored["days"].items()}
        ),
    )
