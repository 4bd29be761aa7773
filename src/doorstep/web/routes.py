"""The app's pages. Every address in them is relative, so they work under a proxy's path."""

from fastapi import FastAPI, Request, Response

from doorstep.core.errors import DoorstepError
from doorstep.web import file_routes, run_routes
from doorstep.web.guard import guard
from doorstep.web.pages import page
from doorstep.web.runner import Runner
from doorstep.web.store import NotKeptError, Store


def make_app(store: Store, runner: Runner, secret: str) -> FastAPI:
    """The first page is at `/SECRET/`."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.store, app.state.runner, app.state.secret = store, runner, secret
    app.include_router(file_routes.router)
    app.include_router(run_routes.router)
    app.middleware("http")(guard)

    @app.exception_handler(404)
    @app.exception_handler(NotKeptError)
    def missing(request: Request, _: Exception) -> Response:
        return page(request, "refused.html", 404, message="That is not here. It may be deleted.")

    @app.exception_handler(DoorstepError)
    def refused(request: Request, error: DoorstepError) -> Response:
        return page(request, "refused.html", 422, message=str(error))

    return app
