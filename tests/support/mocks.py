"""Runs a program under Pulumi's mocks."""

import pulumi

CANARY = "canary/password"


class Recorder(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs = {}

    def new_resource(self, args):
        self.inputs[args.typ, args.name] = args.inputs
        return args.name, {**args.inputs, "result": CANARY}

    def call(self, args):
        return {}


def deploy(program):
    """Each resource's inputs and options, by type and name."""
    recorder, options = Recorder(), {}
    pulumi.runtime.set_mocks(recorder, project="fleet", stack="dev", preview=False)

    @pulumi.runtime.test
    def run():
        pulumi.runtime.register_stack_transformation(
            lambda args: options.__setitem__((args.type_, args.name), args.opts)
        )
        program()

    run()
    return recorder.inputs, options


def urn_of(key, options):
    """Without its stack and project."""
    parent = options[key].parent
    above = (parent._type, parent._name) if parent is not None and parent._type != "pulumi:pulumi:Stack" else None
    return f"{urn_of(above, options).partition('::')[0]}${key[0]}::{key[1]}" if above else "::".join(key)
