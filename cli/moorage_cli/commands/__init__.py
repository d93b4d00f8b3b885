"""A file for each command or noun. Each imports what is slow inside its functions, so that `check` starts fast."""

# As `file:name`, in the order that --help lists them.
COMMANDS = """
    init:init cluster:group entry:new entry:expire entry:add entry:remove import_:group
    check:check render:render schema:schema rbac:rbac
    catalog:model catalog:catalog catalog:graph catalog:site catalog:explain secret:secret_store
    diff:diff diff:comment pin:pin promote:promote verify:verify
    preview:preview up:up status:status drift:drift secret:group adopt:adopt adopt:recover doctor:doctor
    backup:backup restore:restore upgrade:upgrade sandbox:group
"""
