"""`moorage adopt`."""

from dataclasses import replace

from moorage.core.problems import InvalidFiles, counted, errors
from moorage_cli.commands.diff import print_review
from moorage_cli.deploying import apply, finish, intent_for, open_deployer, run_preview
from moorage_cli.options import StackArgument, SystemsOption, YesOption
from moorage_cli.output import confirm, progress


def adopt(stack: StackArgument, systems: SystemsOption = None, yes: YesOption = False) -> None:
    """Take over declared objects that are already in the cluster, keeping their data and passwords."""
    adopt_strays(stack, systems, yes=yes, only_our_own=False)


def adopt_strays(stack: str, systems: list[str] | None, *, yes: bool, only_our_own: bool) -> None:
    """With `only_our_own`, it takes only the objects that a killed run of this stack created."""
    from moorage_ops import adopt as adoption
    from moorage_ops.recover import is_our_own

    deployer = open_deployer(stack, adoption.PROVIDER_ENV)
    intent = replace(intent_for(systems), adopt=True)
    decision = deployer.decide(intent, is_preview=False)
    foreign = {stray.part.system for stray in decision.strays if only_our_own and not is_our_own(stray)}
    strays = [stray for stray in decision.strays if stray.part.system not in foreign]
    if not strays or "" in foreign:
        if not only_our_own:
            if refused := errors(decision.problems):
                raise InvalidFiles(refused)
            print("Nothing to adopt: no declared object is in the cluster without being in the stack.")
        return
    # Taking over overrides other managers' fields, so every system with nothing to adopt is left alone.
    intent = replace(intent, only=frozenset(stray.part.system for stray in strays) - {""})
    previewed = run_preview(deployer, intent, will_apply=True)
    strays = [stray for stray in strays if stray.part.system not in previewed.decision.verdict.held]
    passwords = adoption.live_passwords(strays)
    print_review(previewed.review(), "text", details=False)
    taken = f"{counted(len(strays), 'object')} and {counted(len(passwords), 'password')}"
    print(f"\nOf these, {taken} exist, and are taken over:")
    for stray in strays:
        place = f" in {stray.part.system}/{stray.part.environment}" if stray.part.system else ""
        print(f"  {stray.declared.key}{place}")
    confirm(f"Adopt them into {stack}?", yes=yes)

    with progress("Importing the passwords"):
        adoption.import_passwords(deployer.stack, previewed.decision, passwords)
    previewed = replace(previewed, decision=replace(previewed.decision, state=deployer.stack.state()))
    applied = apply(deployer, previewed)
    adoption.take_over_fields(deployer.stack, decision.kube, strays)
    finish(previewed, replace(applied, done=previewed.changes) if not applied.failures else applied)
