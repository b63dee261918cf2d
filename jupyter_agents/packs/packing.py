"""`jupyter agents pack`: makes one pack, inside a server or with none."""

from typing import Annotated

from msgspec import Struct

from ..core.schema import doc
from . import places, summary
from .packer import Packer
from .stores import Stores, in_own_thread
from .summary import Summary


class Order(Struct, forbid_unknown_fields=True):
    destination: Annotated[str, doc("A folder's absolute path on the server, or an fsspec address")]
    sessions: Annotated[
        list[str] | None, doc("Ids, or the starts of them. Their tasks come too. Null is all.")
    ] = None
    peoples_runs: Annotated[bool, doc("Also pack the cells that people ran themselves")] = False
    preview: Annotated[bool, doc("Only say what the pack would hold")] = False


class Receipt(Struct):
    holds: Summary
    sent: Annotated[int, doc("Bytes")] = 0
    warnings: list[str] = []


async def pack(stores: Stores, order: Order) -> Receipt:
    def work() -> Receipt:
        choice = summary.choose(stores, order.sessions, order.peoples_runs)
        packer = Packer(stores, places.at(order.destination), "pack", choice)
        holds = summary.summarize(stores, choice)
        if order.preview:
            return Receipt(holds)
        try:
            packed = packer.run()
        finally:
            packer.close()
        return Receipt(holds, packed.sent, packed.warnings)

    async with stores.packing:
        await stores.history.refresh()
        await stores.sessions.flush()
        return await in_own_thread(work)
