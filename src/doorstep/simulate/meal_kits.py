"""A simulated meal-kit business: a rotating menu, households that choose from it, and stock.

The coming weeks are simulated too, and kept apart as the truth to judge a plan by.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints

TODAY = date(2025, 12, 6)
"""A Saturday, on which menu weeks start. The plan is for the weeks from the next one."""

# Appeal, then kilograms a portion.
_PROTEINS = {
    "Chicken": (0.45, 0.14),
    "Beef": (0.25, 0.125),
    "Pork": (0.0, 0.125),
    "Salmon": (0.1, 0.11),
    "Prawn": (-0.15, 0.09),
    "Halloumi": (0.0, 0.1),
    "Tofu": (-0.45, 0.14),
    "Chickpea": (-0.3, 0.12),
}
_MEATLESS = ("Halloumi", "Tofu", "Chickpea")
_FISH = ("Salmon", "Prawn")
_DIETS = dict.fromkeys(_MEATLESS, "vegetarian") | dict.fromkeys(_FISH, "fish")
# Appeal, extra appeal in winter, cuisine, staple and vegetable.
_DISHES = {
    "curry": (0.3, 0.1, "Indian", "rice", "spinach"),
    "stew": (-0.2, 0.4, "British", "potatoes", "carrots"),
    "pie": (0.0, 0.3, "British", "pastry", "leeks"),
    "pasta": (0.25, 0.0, "Italian", "linguine", "tomatoes"),
    "risotto": (-0.1, 0.1, "Italian", "rice", "peas"),
    "noodles": (0.1, 0.0, "Chinese", "noodles", "pak choi"),
    "tacos": (0.2, -0.2, "Mexican", "tortillas", "peppers"),
    "salad": (-0.4, -0.5, "Greek", "couscous", "lettuce"),
}
_FLAVOURS = {"Smoky": "paprika", "Lemon": "lemons", "Garlic": "garlic", "Spicy": "chillies"}
_WEEKDAYS = (1.1, 1.5, 1.3, 0.9, 0.7, 0.7, 0.8)
"""From Saturday."""
_SIZES = {(2, 2): 0.2, (3, 2): 0.25, (4, 2): 0.25, (2, 4): 0.05, (3, 4): 0.1, (4, 4): 0.15}
_PLANNED_WEEKS = 2


@dataclass(frozen=True)
class MealKits:
    volume: pl.DataFrame
    events: pl.DataFrame
    menu_sales: pl.DataFrame
    menu: pl.DataFrame
    history: pl.DataFrame
    orders: pl.DataFrame
    bill: pl.DataFrame
    ingredients: pl.DataFrame
    sites: pl.DataFrame
    order_log: pl.DataFrame
    """The same orders as `volume`, one row each, with those already placed for later dates."""
    true_lines: pl.DataFrame
    """Every order line of the planned weeks, as they will turn out."""

    def true_use(self) -> pl.DataFrame:
        """What the planned weeks will take of each ingredient: week, ingredient and used."""
        boxes = self.true_lines.unique("order_id").with_columns(item=pl.lit("box"))
        taken = pl.concat([self.true_lines, boxes]).join(self.bill, on=["item", "portions"])
        used = (pl.col("amount") / pl.col("yield")).sum()
        return taken.group_by("week", "ingredient").agg(used=used).sort("week", "ingredient")


def meal_kits(
    weeks: int = 104,
    boxes_a_week: int = 5000,
    menu_size: int = 24,
    seed: int = 0,
    today: date = TODAY,
) -> MealKits:
    """Simulate `weeks` of history up to `today`, a Saturday. The menu may have up to 64 recipes."""
    rng = np.random.default_rng(seed)
    first = today - timedelta(weeks=weeks)
    planned = today + timedelta(weeks=1)
    days = _days(first, weeks + 1 + _PLANNED_WEEKS, boxes_a_week, rng)
    boxes = _boxes(days, rng)
    recipes = _recipes(4 * menu_size, rng)
    menus, lines = [], []
    for (week,), ordered in boxes.group_by("week", maintain_order=True):
        menu = _menu(recipes, week, (week - first) / (planned - first), menu_size, rng)
        menus.append(menu.drop("appeal"))
        lines.append(_choose(ordered, menu, rng))
    chosen, menu = pl.concat(lines), pl.concat(menus)

    is_past, is_placed = pl.col("date") < today, pl.col("placed_at") < today
    sold = chosen.filter(is_past).group_by("week", "item").agg(pl.sum("quantity"))
    counts = boxes.filter(is_past).group_by("date", "recipes_per_box", "portions")
    true_lines = chosen.filter(pl.col("week") >= planned)
    line_columns = ("order_id", "date", "portions", "item", "quantity")
    latest = chosen.filter(is_past, pl.col("week") >= today - timedelta(weeks=2))
    bill = _bill(recipes)
    return MealKits(
        volume=counts.len("orders").sort(pl.all()),
        events=days.filter("promotion").select("date", promotion=1),
        menu_sales=menu.join(sold, on=["week", "item"]).sort("week", "item"),
        menu=menu.filter(pl.col("week") >= planned),
        history=latest.select(line_columns),
        orders=true_lines.filter(is_placed).select(line_columns),
        bill=bill,
        ingredients=_ingredients(bill, boxes_a_week),
        sites=_sites(recipes, boxes_a_week),
        order_log=boxes.filter(is_placed).drop("week"),
        true_lines=true_lines,
    )


def _days(first: date, weeks: int, boxes_a_week: int, rng: np.random.Generator) -> pl.DataFrame:
    """Orders grow, wander, dip in summer and at Christmas, and rise in promotion weeks."""
    count = 7 * weeks
    dates = pl.date_range(first, first + timedelta(count - 1), eager=True)
    day_of_year = dates.dt.ordinal_day().to_numpy()
    month_day = dates.dt.strftime("%m-%d").to_numpy()
    promotion = np.repeat(rng.random(weeks) < 0.1, 7)
    level = rng.normal(0.0003, 0.006, count).cumsum()
    logs = (
        level
        - level[-1]
        + 0.1 * np.cos(2 * np.pi * (day_of_year - 30) / 365.25)
        - 0.35 * (month_day >= "12-24")
        + 0.18 * promotion
        + rng.normal(0, 0.03, count)
    )
    is_open = month_day != "12-25"
    orders = rng.poisson(boxes_a_week / 7 * np.tile(_WEEKDAYS, weeks) * np.exp(logs) * is_open)
    week = dates.gather(np.arange(count) // 7 * 7)
    return pl.DataFrame({"date": dates, "week": week, "promotion": promotion, "orders": orders})


def _boxes(days: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Choices close three days before delivery."""
    boxes = days.select("date", "week")[np.repeat(np.arange(days.height), days["orders"])]
    sizes = rng.choice(list(_SIZES), boxes.height, p=list(_SIZES.values()))
    minutes_ahead = (24 * 60 * (3 + rng.gamma(2, 2, boxes.height))).astype(np.int64)
    return boxes.select(
        order_id=pl.format("K{}", pl.int_range(pl.len()) + 1_000_000),
        placed_at=pl.col("date").cast(pl.Datetime("us"))
        - pl.duration(minutes=pl.lit(minutes_ahead)),
        date="date",
        week="week",
        recipes_per_box=sizes[:, 0],
        portions=sizes[:, 1],
    )


def _recipes(count: int, rng: np.random.Generator) -> pl.DataFrame:
    kinds = list(product(_FLAVOURS, _PROTEINS, _DISHES))
    rows = []
    for number in rng.permutation(len(kinds))[:count]:
        flavour, protein, dish = kinds[number]
        appeal, winter, cuisine, staple, vegetable = _DISHES[dish]
        quality = rng.normal(0, 0.25)
        rows.append(
            {
                "item": f"{flavour} {protein.lower()} {dish}",
                "description": f"{protein} with {staple}, {vegetable} and {_FLAVOURS[flavour]}",
                "category": dish,
                "cuisine": cuisine,
                "diet": _DIETS.get(protein, "meat"),
                "rating": round(min(4.2 + quality + rng.normal(0, 0.15), 5), 1),
                "appeal": _PROTEINS[protein][0] + appeal + quality,
                "winter": winter,
                "protein": protein,
                "flavour": flavour,
            }
        )
    return pl.DataFrame(rows)


def _menu(
    recipes: pl.DataFrame, week: date, progress: float, size: int, rng: np.random.Generator
) -> pl.DataFrame:
    """Recipes are launched as time goes on, and the newest is on the menu at once."""
    launched = min(round(recipes.height * (0.5 + 0.47 * progress)), recipes.height)
    menu = recipes[[*rng.permutation(launched - 2)[: size - 2], launched - 2, launched - 1]]
    surcharge = 2.0 * (rng.random(size) < 0.15)
    winter = np.cos(2 * np.pi * (week.timetuple().tm_yday - 15) / 365.25)
    crowding = pl.len().over("category").log()
    noise = pl.lit(rng.normal(0, 0.12, size) - 0.15 * surcharge)
    return menu.select(
        pl.lit(week).alias("week"),
        *("item", "description", "category", "cuisine", "diet", "rating"),
        surcharge=surcharge,
        appeal=pl.col("appeal") + winter * pl.col("winter") - 0.3 * crowding + noise,
    ).sort("item")


def _choose(boxes: pl.DataFrame, menu: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Each household takes its favourites. One in six avoids meat and fish."""
    is_vegetarian = rng.random((boxes.height, 1)) < 1 / 6
    liking: Floats = menu["appeal"].to_numpy() + rng.gumbel(size=(boxes.height, menu.height))
    liking += 3 * is_vegetarian * (menu["diet"] == "vegetarian").to_numpy()
    places: Ints = np.argsort(-liking, axis=1)
    box, place = np.nonzero(np.arange(menu.height) < boxes["recipes_per_box"].to_numpy()[:, None])
    return boxes[box].with_columns(item=menu["item"].gather(places[box, place]), quantity=1)


def _bill(recipes: pl.DataFrame) -> pl.DataFrame:
    rows = []
    dishes = recipes["item", "category", "protein", "flavour"].rows()
    for portions in (2, 4):
        rows += [("box", "cardboard boxes", 1.0, "each", portions, 1.0)]
        rows += [("box", "ice packs", portions / 2 + 1, "each", portions, 1.0)]
        for item, dish, protein, flavour in dishes:
            *_, staple, vegetable = _DISHES[dish]
            rows += [
                (item, protein.lower(), _PROTEINS[protein][1] * portions, "kg", portions, 0.97),
                (item, staple, 0.08 * portions, "kg", portions, 1.0),
                (item, vegetable, 0.1 * portions, "kg", portions, 0.9),
                (item, _FLAVOURS[flavour], 0.01 * portions, "kg", portions, 1.0),
            ]
    columns = ["item", "ingredient", "amount", "unit", "portions", "yield"]
    return pl.DataFrame(rows, columns, orient="row")


def _ingredients(bill: pl.DataFrame, boxes_a_week: int) -> pl.DataFrame:
    """Terms hold for every site, and the first site has some dry goods in stock."""
    proteins = [name.lower() for name in _PROTEINS]
    vegetables = [dish[-1] for dish in _DISHES.values()]
    rows = []
    terms: tuple[int, int, int, int | None, float]
    for name, unit in bill.select("ingredient", "unit").unique().sort("ingredient").rows():
        if name in proteins:
            terms = (5, 10, 3, 4, 7.0)
        elif name in vegetables:
            terms = (5, 5, 3, 7, 1.8)
        else:
            terms = (100, 200, 6, None, 0.4) if unit == "each" else (10, 10, 6, 180, 2.0)
        rows.append((name, *terms, 4 * terms[-1]))
    columns = "ingredient pack_size minimum_order lead_days shelf_days unit_cost shortage_cost"
    table = pl.DataFrame(rows, columns.split(), orient="row")
    stock = table.filter(lead_days=6).select(
        "ingredient", site=pl.lit("Leicester"), on_hand=pl.col("pack_size") * (boxes_a_week // 1000)
    )
    return pl.concat([table, stock], how="diagonal")


def _sites(recipes: pl.DataFrame, boxes_a_week: int) -> pl.DataFrame:
    """The cheapest site takes no fish, the next no pork, and the dearest is small."""
    sites = (
        ("Leicester", 0.13, 1.9, 4.0, _FISH),
        ("Warrington", 0.09, 2.3, 5.0, ("Pork",)),
        ("Bristol", 0.04, 3.1, 7.0, ()),
    )
    return pl.concat(
        recipes.filter(~pl.col("protein").is_in(barred)).select(
            site=pl.lit(name),
            capacity=round(part * boxes_a_week),
            cost_per_box=cost,
            minutes_per_box=minutes,
            item="item",
        )
        for name, part, cost, minutes, barred in sites
    )
