"""Routes for how a session's agent started."""

from .base import Handler, route


class Launch(Handler):
    _track_activity = False

    @route("read")
    async def get(self, id: str) -> None:
        timeline = (await self.session(id)).launcher.timeline
        self.reply({"steps": timeline.steps() if timeline else []})


ROUTES = [("sessions/{}/launch", Launch)]
