"""A restored RabbitMQ has the users of the backup's time. This gives it the present ones."""

from moorage.kinds.backup import StoredLogins
from moorage.kinds.rabbitmq.spec import RabbitArgs

# The topology operator logs in as the default user, which RabbitMQ creates only in an empty data folder.
ADD_DEFAULT_USER = """
set -e
user=$(sed -n 's/^default_user *= *//p' "$1")
password=$(sed -n 's/^default_pass *= *//p' "$1")
rabbitmqctl await_startup
rabbitmqctl add_user -- "$user" "$password" || rabbitmqctl change_password -- "$user" "$password"
rabbitmqctl set_user_tags -- "$user" administrator
"""
_DEFAULT_USER_FILE = "/etc/rabbitmq/conf.d/11-default_user.conf"


def stored_logins(args: RabbitArgs) -> StoredLogins:
    where = (f"{args.name}-server-0", "--container=rabbitmq")
    return StoredLogins(
        command=(*where, "--", "sh", "-c", ADD_DEFAULT_USER, "sh", _DEFAULT_USER_FILE),
        declared_by=tuple(f"{plural}.rabbitmq.com" for plural in ("vhosts", "users", "permissions")),
    )
