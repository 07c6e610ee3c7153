"""A made-up feed of articles, about 50 to a load, and errors of the kinds that real feeds have."""

import random
from collections.abc import Callable
from datetime import date, timedelta

Row = dict[str, object]

FIRST_DAY = date(2030, 1, 7)
_SITES = {"harbour": 9, "citydesk": 6, "feldpost": 4, "lecourrier": 3, "northwire": 2, "tinyblog": 0.4}
_KINDS = {"article": 12, "video": 4, "gallery": 2, "podcast": 0.5}
_IN_ANOTHER_LANGUAGE = {"article": "artikel", "video": "vidéo", "gallery": "galerie", "podcast": "pódcast"}
_TEXT = """the a of in for and to with after over new council harbour school budget storm bridge market vote plan
rail strike café festival museum price rent mayor court river fire league final record winter Zürich São Malmö
naïve façade opens closes wins loses delays rises falls warns says 2030 12 €5 don\u2019t “maybe” residents police"""
_WORDS = _TEXT.split()


def articles(day: int) -> list[Row]:
    chance = random.Random(f"feed {day}")
    return [_article(chance, day, number) for number in range(max(20, round(chance.gauss(50, 9))))]


def _article(chance: random.Random, day: int, number: int) -> Row:
    (site,), (kind,) = (chance.choices(list(shares), list(shares.values())) for shares in (_SITES, _KINDS))
    title, id = _sentence(chance, 4, 12), day * 1000 + number
    slug = "-".join(word for word in title.lower().split() if word.isascii())
    shares = int(chance.lognormvariate(3, 1.4))
    return {
        "id": id,
        "published_on": FIRST_DAY + timedelta(day),
        "site": site,
        "kind": kind,
        "title": title,
        "summary": _sentence(chance, 8, 60) + "." if chance.random() < 0.85 else None,
        "link": f"https://www.{site}.example/{kind}/{slug}-{id}.html",
        "image": f"https://img.{site}.example/{chance.getrandbits(48):x}.jpg" if chance.random() < 0.9 else None,
        "shares": shares,
        "comments": int(shares * chance.random() / 2),
    }


def _sentence(chance: random.Random, fewest: int, most: int) -> str:
    words = " ".join(chance.choices(_WORDS, k=chance.randint(fewest, most)))
    return words[0].upper() + words[1:]


def _in_rows(share: float, column: str, change: Callable[[object], object]) -> Callable[[list[Row]], list[Row]]:
    def spoil(rows: list[Row]) -> list[Row]:
        filled = [row["id"] for row in rows if row[column] is not None]
        chosen = random.Random(filled[0]).sample(filled, max(1, round(share * len(filled))))
        return [row | {column: change(row[column])} if row["id"] in chosen else row for row in rows]

    return spoil


ERRORS = {
    "garbled encoding": _in_rows(0.5, "summary", lambda text: text.encode().decode("cp1252", errors="replace")),
    "lost accents": _in_rows(1, "title", lambda text: text.encode("ascii", errors="replace").decode()),
    "nan for a kind": _in_rows(0.1, "kind", lambda _: "nan"),
    "another language": _in_rows(0.15, "kind", _IN_ANOTHER_LANGUAGE.get),
    "link cut short": _in_rows(0.15, "link", lambda link: link[:28]),
    "link lost its host": _in_rows(0.1, "link", lambda link: link.partition(".example")[2]),
    "markup left in": _in_rows(0.2, "summary", lambda text: f"<p>{text}&nbsp;</p>"),
    "error page as title": _in_rows(0.15, "title", lambda _: "403 Forbidden"),
    "None for an image": _in_rows(0.15, "image", lambda _: "None"),
    "site in capitals": _in_rows(0.1, "site", str.upper),
    "count of -1": _in_rows(0.06, "shares", lambda _: -1),
    "text cut at 80": _in_rows(1, "summary", lambda text: text[:80]),
    "summaries missing": _in_rows(0.6, "summary", lambda _: None),
    "page fetched twice": lambda rows: rows + [row | {"id": row["id"] + 500} for row in rows[:10]],
}
