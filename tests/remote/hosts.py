"""Two hosts with a real sshd each, and a real Slurm on the first, for tests to send runs to.

    python3 hosts.py COMMAND...     runs the command on the desktop, and exits 77 if it cannot

    desktop --- 10.77.0.0/24 --- node1 --- 10.77.1.0/24 --- node2

Each of the three has its own network, name and home, at HOME. So they share no disk there, and the
desktop reaches node2 only through node1. All of it lives in namespaces that end with the command,
and so no process, port, mount or key outlasts it. On the desktop, `ip link set uplink down` cuts
the link, and the host `locked` is node1 with a key that has PASSPHRASE.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

SERVERS = Path(__file__).resolve().parents[2] / ".cache/test-servers"
HOME = Path("/run/home")
SHARED = Path("/run/shared")  # The same on all three.
PASSPHRASE = "open sesame"
SKIPPED = 77
SLURM_SETUP = f"export SLURM_CONF={SHARED}/slurm/slurm.conf"
# node1's other address is not node2's to reach.
MPI_SETTINGS = [f"OMPI_MCA_{part}_tcp_if_include=10.77.1.0/24" for part in ("btl", "oob")]
NAMESPACES = "unshare --net --uts --mount --pid --fork --kill-child --mount-proc".split()


def shell(script, *prefix):
    return subprocess.run([*prefix, "sh", "-ec", script], check=True, stdout=subprocess.PIPE).stdout


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def obstacle():
    """Why the hosts cannot be made here, or None."""
    if not (SERVERS / "usr/sbin/sshd").exists():
        return "sshd and Slurm are not unpacked; packaging/test does that"
    for tool in ("ssh", "ip", "unshare", "nsenter"):
        if not shutil.which(tool):
            return f"there is no {tool}"
    trial = "ip link add name trial type veth; mount -t overlay -o lowerdir=/etc:/usr none /etc"
    if os.geteuid() != 0:
        return "only root may make the namespaces that sshd needs"
    if subprocess.run([*NAMESPACES, "sh", "-ec", trial], capture_output=True).returncode != 0:
        return "this user may not make namespaces with links and overlays"
    return None


def enter():
    """Runs this program again as the desktop, and returns the Hosts there. Never returns here."""
    if os.getppid() != 1 or "WEFT_TEST_DESKTOP" not in os.environ:
        if reason := obstacle():
            print(f"skipped: {reason}")
            sys.exit(SKIPPED)
        with tempfile.TemporaryDirectory() as disks:
            # A shell is the first process there, since that must reap orphans.
            first = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-B", *sys.argv]
            environment = {**os.environ, "WEFT_TEST_DESKTOP": disks}
            status = subprocess.run([*NAMESPACES, *first], env=environment).returncode
        sys.exit(status)
    return Hosts(Path(os.environ["WEFT_TEST_DESKTOP"]))


class Hosts:
    def __init__(self, disks):
        self.disks = disks
        self.holders = {}
        self.has_slurm = False
        self.make_desktop()
        for node in ("node1", "node2"):
            self.make_node(node)
        self.connect()
        self.make_keys()
        for node in self.holders:
            self.start_sshd(node)

    def home_of(self, host):
        """Where the test can see what that host has at HOME."""
        return self.disks / host

    def on(self, node):
        """Goes before a command that is to run there."""
        return ["nsenter", "--net", "--uts", "--mount", f"--target={self.holders[node].pid}"]

    def make_desktop(self):
        for folder in ("desktop", "node1", "node2", "shared"):
            (self.disks / folder / ".ssh").mkdir(parents=True, mode=0o700)
        shell(f"""
            hostname desktop; ip link set lo up
            mount -t tmpfs -o mode=755 none /run; mount -t tmpfs none /dev/shm
            mkdir {HOME} {SHARED} /run/sshd /run/etc; mkdir -m 700 /run/user
            mount --bind '{self.disks}/desktop' {HOME}; mount --bind '{self.disks}/shared' {SHARED}
        """)
        # ssh takes the home from here, and not from the environment.
        Path("/run/etc/passwd").write_text(
            f"tester:*:0:0::{HOME}:/bin/bash\nroot:*:0:0::{HOME}:/bin/bash\n"
            "sshd:*:100:65534::/run/sshd:/bin/false\nnobody:*:65534:65534::/:/bin/false\n"
        )
        Path("/run/etc/hosts").write_text(
            "127.0.0.1 localhost desktop\n10.77.0.2 node1\n10.77.1.2 node2\n"
        )
        Path("/run/etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        shell("mount -t overlay -o lowerdir=/run/etc:/etc none /etc")
        for folder in ("bin", "sbin", "lib/" + sysconfig.get_config_var("MULTIARCH")):
            layers = f"{SERVERS.resolve()}/usr/{folder}:/usr/{folder}"
            shell(f"mount -t overlay -o 'lowerdir={layers}' none /usr/{folder}")
        unwanted = "XDG_", "SSH_", "SLURM"
        for name in [name for name in os.environ if name.startswith(unwanted)]:
            del os.environ[name]
        os.environ.update(HOME=str(HOME), XDG_RUNTIME_DIR="/run/user")

    def make_node(self, node):
        script = f"""hostname {node}; ip link set lo up
            mount --bind '{self.home_of(node)}' {HOME}; echo; exec sleep infinity"""
        command = ["unshare", "--net", "--uts", "--mount", "sh", "-ec", script]
        self.holders[node] = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.holders[node].stdout.readline()
        # As on many a cluster, start-up files have things to say.
        (self.home_of(node) / ".bashrc").write_text("echo Welcome; printf 'no newline'\n")

    def connect(self):
        first, second = (holder.pid for holder in self.holders.values())
        shell(f"""
            ip link add uplink type veth peer name eth0 netns {first}
            ip link add eth1 netns {first} type veth peer name eth1 netns {second}
        """)
        for prefix, card, address in (
            ([], "uplink", "10.77.0.1"),
            (self.on("node1"), "eth0", "10.77.0.2"),
            (self.on("node1"), "eth1", "10.77.1.1"),
            (self.on("node2"), "eth1", "10.77.1.2"),
        ):
            shell(f"ip address add {address}/24 dev {card}; ip link set {card} up", *prefix)

    def make_keys(self):
        keys = SHARED / ".ssh"
        for name, passphrase in (("host", ""), ("id", ""), ("locked", PASSPHRASE)):
            shell(f"ssh-keygen -qt ed25519 -a 1 -N '{passphrase}' -f {keys}/{name}")
        shell(f"cd {keys}; cat id.pub locked.pub >allowed")
        for host in ("desktop", *self.holders):
            folder = self.home_of(host) / ".ssh"
            (folder / "known_hosts").write_text("node1,node2 " + (keys / "host.pub").read_text())
            (folder / "config").write_text(
                f"Host locked\n HostName node1\n Port 2222\n HostKeyAlias node1\n"
                f" IdentityFile {keys}/locked\nHost * !locked\n IdentityFile {keys}/id\n"
                "Host *\n KexAlgorithms curve25519-sha256\n"
            )

    def start_sshd(self, node):
        log = self.disks / f"sshd-{node}.log"
        options = [f"AuthorizedKeysFile={SHARED}/.ssh/allowed", "StrictModes=no", "PidFile=none"]
        options += ["AuthenticationMethods=publickey", "Port=22", "Port=2222"]
        command = ["/usr/sbin/sshd", "-D", "-f/dev/null", f"-h{SHARED}/.ssh/host", f"-E{log}"]
        subprocess.Popen(self.on(node) + command + [f"-o{option}" for option in options])
        wait_until(lambda: log.exists() and "port 22." in log.read_text(), "sshd")

    def slurm(self, script):
        return shell(f"{SLURM_SETUP}; {script}", *self.on("node1")).decode().strip()

    def start_slurm(self):
        """On node1, with 8 cores and the partition `debug`. Its clients need SLURM_SETUP."""
        if self.has_slurm:
            return
        self.has_slurm = True
        folder = SHARED / "slurm"
        for part in ("state", "spool"):
            (folder / part).mkdir(parents=True)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        settings = f"""ClusterName=test SlurmctldHost=node1(127.0.0.1) SlurmUser=root
            AuthInfo=socket={folder}/munge.socket StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool SlurmctldPidFile=/run/c.pid SlurmdPidFile=/run/d.pid
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none SelectType=select/cons_tres
            SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0
            MailProg=/bin/true TmpFS={folder}""".split()
        settings.append("NodeName=node1 NodeAddr=127.0.0.1 CPUs=8 RealMemory=4096")
        settings.append("PartitionName=debug Nodes=ALL Default=YES State=UP MaxTime=60")
        (folder / "slurm.conf").write_text("\n".join(settings) + "\n")
        self.slurm(f"""cd {folder}; exec >log 2>&1; mungekey -c -k key
            munged -F -f --key-file=$PWD/key --socket=$PWD/munge.socket --pid-file=/run/m.pid \
                --seed-file=$PWD/seed &
            until [ -e munge.socket ]; do kill -0 $!; sleep 0.05; done
            slurmctld-wlm -D & slurmd-wlm -D -d /usr/sbin/slurmstepd-wlm &""")
        wait_until(lambda: self.slurm("sinfo -h -o %t 2>&1 || true") == "idle", "Slurm")


if __name__ == "__main__":
    enter()
    sys.exit(subprocess.run(sys.argv[1:]).returncode)
