"""Shop platforms and tracking providers, as entries for the ledger. Needs the `serve` extra."""

from doorstep.connectors import shopify, shopify_admin
from doorstep.connectors.aftership import AFTERSHIP
from doorstep.connectors.easypost import EASYPOST
from doorstep.connectors.generic import GENERIC
from doorstep.connectors.platform import Platform
from doorstep.connectors.woocommerce import WOOCOMMERCE

PLATFORMS = {
    "shopify": Platform(shopify.is_signed, shopify.from_hook, shopify_admin.PULL),
    "woocommerce": WOOCOMMERCE,
    "aftership": AFTERSHIP,
    "easypost": EASYPOST,
    "generic": GENERIC,
}
