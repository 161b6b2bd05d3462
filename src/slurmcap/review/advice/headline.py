"""What to do and what it costs, in a sentence or two."""

from slurmcap.analysis.targets import QUESTION
from slurmcap.phrases import sentence
from slurmcap.planning.money import node_counts
from slurmcap.planning.planner import Advice
from slurmcap.review.advice import left_out, words
from slurmcap.units import money


def headline(advice: Advice) -> str:
    site, best = advice.goal.situation, advice.best
    if site.is_question and advice.verdict != "no_advice":
        return _answer(advice)
    match advice.verdict:
        case "buy":
            return _purchase(advice)
        case "policy":
            return f"Buy nothing: {words.action(site, best.option)}."
        case "retire":
            saving = money(-(best.money.running or 0), site.config.cost.currency)
            saved = f", and save {saving} a year" if best.money.running else ""
            return f"Buy nothing. You could {words.action(site, best.option)}{saved}."
        case "nothing":
            return _no_change(advice)
        case "unreachable":
            return _unreachable(advice)
    return left_out.headline(advice)


def _purchase(advice: Advice) -> str:
    site, best, meanwhile = advice.goal.situation, advice.best, advice.until_then
    hardware = words.change_of_hardware(site, best.option, advice.order_by)
    # Without the new nodes, a policy that goes with them can do harm.
    is_later = meanwhile and meanwhile.option.policies != best.option.policies
    lead = "Once the hardware is there," if is_later else "Also"
    policies = "".join(f" {lead} {policy.title}." for policy in best.option.policies)
    return f"{sentence(words.with_price(hardware, site, best))}.{policies}"


def _no_change(advice: Advice) -> str:
    if advice.stated.promises != advice.goal.promises:
        return "Buy nothing yet: the promises were kept, but with little to spare."
    if any(count > 0 for count in advice.goal.situation.on_order[-1].values()):
        return "Buy nothing more: with the hardware that is on order, the promises should be kept."
    if left_out.gaps_against_retiring(advice):
        return "Buy nothing, and retire nothing yet."
    has_condos = any(own.reason == "condo" for own in advice.left_out.values())
    where = " on the shared hardware" if has_condos else ""
    return f"Buy nothing: with no change, the promises{where} should be kept."


def _unreachable(advice: Advice) -> str:
    site, best = advice.goal.situation, advice.best
    if any(own.objection == "budget" and not own.shortfall for own in advice.options):
        budget = money(site.config.plan.budget, site.config.cost.currency)
        lead = f"Nothing within the budget of {budget} makes the promises safe."
    elif not site.allows("add_nodes") or site.config.hardware:
        lead = "Nothing that the site allows makes the promises safe."
    elif best.option.added:
        lead = "No option makes every promise safe."
    elif any(site.arrival(node) for node in site.like_todays):
        lead = "No hardware that can come in time meets the wait target, nor does any setting."
    else:
        lead = "No amount of hardware meets the wait target, nor does any setting tried."
    if best is advice.options[0]:
        return lead
    return (
        f"{lead} The nearest is to {words.with_price(words.action(site, best.option), site, best)}."
    )


def _answer(advice: Advice) -> str:
    """Nobody has promised anything, so there is nothing to order."""
    site, option = advice.goal.situation, advice.best.option
    also = ", and a change of settings" if option.policies else ""
    need = {
        "buy": words.hardware(site, option.added, "more ") + also,
        "retire": words.hardware(site, node_counts(site, option), "fewer "),
        "policy": "no more hardware, but a change of settings",
        "nothing": "no more hardware",
        "one_user": "a change in one user's jobs",
        "unreachable": "something other than the hardware and settings that were tried",
    }[advice.verdict]
    goal = f"{QUESTION.percentile:g}% within {words.promised(QUESTION.seconds)}"
    return f"To start {goal} would take {need}."
