"""The made-up data behind the recorded outputs and the released runs."""

import random

USERS, ITEMS, TASTES = 30, 36, 3


def write_shop(path, users=USERS):
    """Each user buys one item a day: seven of their own taste, and three of the others."""
    chance, rows = random.Random(0), ["user,item,time,title"]
    for user in range(users):
        own = [item for item in range(ITEMS) if item % TASTES == user % TASTES]
        others = [item for item in range(ITEMS) if item not in own]
        bought = chance.sample(own, 7) + chance.sample(others, 3)
        chance.shuffle(bought)
        for day, item in enumerate(bought, 1):
            rows.append(
                f"user-{user},item-{item},2020-01-{day:02} 12:{user % 60:02}:00,Café no. {item}"
            )
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
