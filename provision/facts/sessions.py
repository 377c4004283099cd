"""Who else is logged in, or has left something such as tmux running."""

from provision.facts.collector import Collector, Outputs, assignments


def parse(outputs: Outputs) -> tuple[str, ...]:
    login, *terminals = outputs["who"].checked().splitlines()
    sessions = map(assignments, outputs["logind"].checked().split("\n\n"))
    users = [each["Name"] for each in sessions if each.get("Class", "").startswith("user")]
    users += [line.split()[0] for line in terminals]
    return tuple(user for user in dict.fromkeys(users) if user != login)


_COMMANDS = {
    "who": 'echo "$LOGIN"; ! command -v who >/dev/null || who',
    "logind": """
        systemctl is-active --quiet systemd-logind.service || exit 0
        listed=$(loginctl list-sessions --no-legend) || exit
        printf '%s\\n' "$listed" | while read -r id _; do
            # logind keeps a session for a moment after its last process has ended.
            ! grep -qs "/session-$id\\.scope" /proc/[0-9]*/cgroup ||
                loginctl show-session --property=Name --property=Class "$id" 2>/dev/null
            echo
        done""",
}
COLLECTOR = Collector("sessions", _COMMANDS, parse)
