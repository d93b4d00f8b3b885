"""`moorage adopt`, and `moorage recover`, which adopts what a killed run left behind."""

from dataclasses import replace
from pathlib import Path

from moorage.core.problems import InvalidFiles, counted, errors
from moorage_cli.commands.up import up
from moorage_cli.deploying import apply, finish, intent_for, open_deployer, run_preview
from moorage_cli.options import StackArgument, SystemsOption, YesOption
from moorage_cli.output import confirm, load, print_review, progress
from moorage_stacks.stack import Stack


def adopt(stack: StackArgument, systems: SystemsOption = None, yes: YesOption = False) -> None:
    """Take over declared objects that are already in the cluster, keeping their data and passwords."""
    _adopt(stack, systems, yes=yes, only_our_own=False)


def recover(stack: StackArgument, yes: YesOption = False) -> None:
    """After an `up` that was killed: unlock the stack, match its state to the cluster, and finish the deploy."""
    from moorage_ops.recover import unlock_and_refresh

    cluster = load().cluster(stack)
    confirm(f"This takes the lock of {stack} from whoever has it. Are you sure that no `up` is running?", yes=yes)
    with progress(f"Unlocking {stack}, and reading its objects from the cluster"):
        unlock_and_refresh(Stack(Path.cwd(), stack), cluster)
    _adopt(stack, None, yes=yes, only_our_own=True)
    up(stack, yes=yes)


def _adopt(stack: str, systems: list[str] | None, *, yes: bool, only_our_own: bool) -> None:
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
    print(
        f"\nOf these, {counted(len(strays), 'object')} and {counted(len(passwords), 'password')} exist, "
        "and are taken over:"
    )
    for stray in strays:
        print(
            f"  {stray.declared.key}"
            + (f" in {stray.part.system}/{stray.part.environment}" if stray.part.system else "")
        )
    confirm(f"Adopt them into {stack}?", yes=yes)

    with progress("Importing the passwords"):
        adoption.import_passwords(deployer.stack, previewed.decision, passwords)
    previewed = replace(previewed, decision=replace(previewed.decision, state=deployer.stack.state()))
    applied = apply(deployer, previewed)
    adoption.take_over_fields(deployer.stack, decision.kube, strays)
    finish(previewed, replace(applied, done=previewed.changes) if not applied.failures else applied)
