"""The project's news, as the WebSocket sends it to the clients that follow it."""

from msgspec import Struct

from ..core.records import Person
from ..history import records
from ..packs.backup import BackupStatus
from ..sessions.views import SessionView


class NewsItem(Struct, tag_field="type"):
    pass


class SessionsChanged(NewsItem, tag="sessions"):
    """Sessions that are new or have changed.

    The first such message has `all`, and replaces what the client knew.
    """

    sessions: list[SessionView]
    all: bool


class SessionDeleted(NewsItem, tag="deleted"):
    id: str


class FilesChanged(NewsItem, tag="files"):
    """Files changed on disk. `all` means too many to list."""

    paths: list[str]
    all: bool


class HistoryChanged(NewsItem, tag="history"):
    status: records.Status


class BackupChanged(NewsItem, tag="backup"):
    status: BackupStatus


class ManyDeleted(NewsItem, tag="deletion"):
    """Many files went at once.

    The message comes again as the deletion grows, and with `count` 0 once that is dealt with.
    """

    deletion: records.MassDeletion


class VariablesRestored(NewsItem, tag="variables"):
    """Someone's undo or redo has changed these variables of a kernel."""

    author: Person
    kernel: str
    names: list[str]
    redo: bool


class RecordsChanged(NewsItem, tag="records"):
    """A checkpoint, a restore, a review mark or a purge was made."""


class PolicyChanged(NewsItem, tag="policy"):
    """The site's policy has changed, or what is left of its daily limits."""


class SchedulesChanged(NewsItem, tag="schedules"):
    """A schedule is new, different or gone."""


class NotificationsChanged(NewsItem, tag="notifications"):
    """Someone's addresses have changed, or whether one of them works."""


class SaveRequest(NewsItem, tag="save"):
    """A checkpoint is about to be made for a turn, or files are about to be put back.

    Save the documents that have unsaved typing, then answer `saved`. The server waits two seconds,
    and 20 more once it has granted a claim.
    """

    id: str
