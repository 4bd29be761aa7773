"""The widget that a shop's pages load, and the demo's sample pages that use it."""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response

from doorstep.reports.templating import render
from doorstep.service.guard import Access


def add_storefront_routes(app: FastAPI, access: Access, simulated: bool) -> None:
    script = files("doorstep.service").joinpath("widget.js").read_bytes()

    @app.get("/widget.js", include_in_schema=False)
    async def widget() -> Response:
        headers = {"Cache-Control": "public, max-age=3600"}
        return Response(script, headers=headers, media_type="text/javascript")

    if simulated:

        @app.get("/shop", include_in_schema=False)
        async def shop(cart: bool = False) -> HTMLResponse:
            return HTMLResponse(
                render("shop.html", "doorstep.service", cart=cart, key=access.quote_key)
            )
