"""Sums of money as people read them."""


def money(amount: float | None, currency: str = "$", *, signed: bool = False) -> str:
    """`$2.75`, `$385,000`, `$1.25 million`: three figures, since no price is surer than that."""
    if amount is None:
        return "–"
    size = float(f"{abs(amount):.3g}")
    if size >= 1e6:
        figure = f"{size / 1e6:,g} million"
    elif size >= 100 or size == round(size):
        figure = f"{size:,.0f}"
    else:
        figure = f"{size:.2f}" if size >= 0.1 else f"{size:.2g}"
    sign = "−" if amount < 0 else "+" if signed and amount else ""
    return f"{sign}{currency}{' ' if currency.isalpha() else ''}{figure}"
