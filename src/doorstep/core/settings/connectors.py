"""`[connectors]`: the shop's platform and its tracking providers. Secrets are never here."""

from decimal import Decimal
from typing import Literal

from pydantic import Field, HttpUrl, field_validator

from doorstep.core.settings.section import Section

Scan = Literal["in_transit", "out_for_delivery", "exception", "attempted", "ready_for_pickup"]
Ending = Literal["delivered", "cancelled", "returned", "lost"]


class Account(Section):
    url: HttpUrl | None = None

    @field_validator("url")
    @classmethod
    def _is_private(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.scheme != "https" and url.host not in ("localhost", "127.0.0.1", "[::1]"):
            raise ValueError("keys are sent to it, so it must start with https://")
        if url and (url.username or url.query):
            raise ValueError("give the address alone. Keys come from the environment")
        return url


class Rate(Section):
    """A way of shipping that checkout offers."""

    name: str
    price: Decimal = Field(ge=0)
    currency: str = Field(pattern="^[A-Z]{3}$")
    description: str = ""
    service: str | None = None
    """What the model calls it, if not by its `name`."""
    countries: tuple[str, ...] = ()
    free_from: Decimal | None = None


class ShopifyAccount(Account):
    rates: tuple[Rate, ...] = ()


class GenericHook(Section):
    """Where another provider's body keeps each value, as keys with dots between them."""

    status: dict[str, Literal["packed", "shipped", Scan, Ending]]
    signature_header: str = "X-Signature"
    events: str | None = None
    order_id: str = "order_id"
    tracking_number: str = "tracking_number"
    event: str = "status"
    at: str = "at"


class ConnectorSettings(Section):
    shopify: ShopifyAccount | None = None
    woocommerce: Account | None = None
    aftership: Account | None = None
    easypost: Account | None = None
    generic: GenericHook | None = None

    def accounts(self) -> dict[str, Account]:
        """Those that can be pulled, shops first."""
        return {name: value for name, value in self if isinstance(value, Account)}
