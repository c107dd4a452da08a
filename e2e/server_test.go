package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// requireProgram returns the path of a program that a test cannot do without. Servers lie off most users' PATH.
func requireProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	skipWithout(t, err == nil, name)
	return path
}

func findFreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port
}

// serve runs a server until the test ends, and shows what it printed if the test fails.
func (a *agent) serve(program string, args ...string) {
	a.Helper()
	var output bytes.Buffer
	server := a.buildCommand(requireProgram(a, program), args...)
	server.Stdout, server.Stderr, server.WaitDelay = &output, &output, time.Second
	require.NoError(a, server.Start())
	a.Cleanup(func() {
		_, _ = server.Process.Signal(syscall.SIGTERM), server.Wait()
		if a.Failed() {
			a.Logf("%s:\n%s", program, output.Bytes()[max(0, output.Len()-3000):])
		}
	})
}

func (a *agent) waitForShell(script string) {
	a.Helper()
	require.Eventually(a, func() bool { return a.buildCommand("bash", "-c", script).Run() == nil }, time.Minute, 100*time.Millisecond, script)
}

// startSSH serves this machine as the alias gpu-host. Its docker is a script, which stands for a container with its own home.
func (a *agent) startSSH() {
	a.Helper()
	port, dir := findFreePort(a), a.TempDir()
	a.writeFile(dir+"/config", fmt.Sprintf("Host gpu-host\nHostName 127.0.0.1\nPort %d\nIdentityFile %[2]s/key\nUserKnownHostsFile %[2]s/known\n"+
		"StrictHostKeyChecking accept-new\nLogLevel ERROR\nBatchMode yes\nHost closed\nHostName 127.0.0.1\nPort %d\n", port, dir, findFreePort(a)))
	a.writeFile(dir+"/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", requireProgram(a, "ssh"), dir))
	a.writeFile(dir+"/docker", "#!/bin/sh\n[ \"$1 $2 $3\" = 'exec -i box' ] || { echo \"No such container: $3\" >&2; exit 1; }\n"+
		"shift 3; echo Welcome; XDG_CACHE_HOME=\"$OUTSIDE/box\" exec \"$@\"\n")
	a.runShell(`cd "$1"; chmod +x ssh docker; ssh-keygen -qt ed25519 -N '' -f key; [ "$UID" != 0 ] || mkdir -p /run/sshd`, dir)
	path := "PATH=" + dir + ":" + os.Getenv("PATH")
	a.env = append(a.env, path, "XDG_CACHE_HOME="+a.getPath("laptop"))
	a.serve("sshd", "-De", "-f", "/dev/null", "-h", dir+"/key", "-o", fmt.Sprint("ListenAddress=127.0.0.1:", port), "-o", "AuthorizedKeysFile="+dir+"/key.pub",
		"-o", "StrictModes=no", "-o", "PidFile=none", "-o", "PasswordAuthentication=no", "-o", fmt.Sprintf("SetEnv=%q %q %q %q GIT_ALLOW_PROTOCOL=file",
			path, "XDG_CACHE_HOME="+a.getPath("far"), "XDG_STATE_HOME="+a.getPath("state"), "OUTSIDE="+a.getPath("outside")))
	a.waitForShell("ssh gpu-host true")
}

// startSlurm runs a cluster of one node with 12 CPUs and two made-up GPUs. A job in the partition urgent pre-empts one in gpu.
func (a *agent) startSlurm() {
	a.Helper()
	requireProgram(a, "slurmctld")
	skipWithout(a, os.Geteuid() == 0, "root, to run Slurm")
	dir := a.TempDir()
	a.writeFile(dir+"/slurm.conf", fmt.Sprintf(`ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[2]d
SlurmdPort=%[3]d
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=%[1]s/munge
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu,scratch
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=12 RealMemory=1000 Gres=gpu:h100:2,scratch:4
PartitionName=gpu Nodes=node MaxTime=60 PriorityTier=1
PartitionName=urgent Nodes=node PriorityTier=2
EnforcePartLimits=ALL
`, dir, findFreePort(a), findFreePort(a)))
	a.writeFile(dir+"/gres.conf", fmt.Sprintf("Name=gpu Type=h100 File=%s/gpu[0-1] Flags=nvidia_gpu_env\nName=scratch Count=4 Flags=CountOnly\n", dir))
	a.runShell(`cd "$1"; mkdir state spool; ln -s /dev/null gpu0; ln -s /dev/zero gpu1; head -c 128 /dev/urandom > key; chmod 600 key`, dir)
	a.env = append(a.env, "SLURM_CONF="+dir+"/slurm.conf")
	a.serve("munged", "--foreground", "--force", "--socket="+dir+"/munge", "--key-file="+dir+"/key", "--pid-file="+dir+"/munged.pid", "--seed-file="+dir+"/seed")
	a.waitForFile(dir + "/munge")
	a.serve("slurmctld", "-D")
	a.serve("slurmd", "-D", "-N", "node")
	a.waitForShell(`test "$(sinfo -ho %t)" = idle`)
	a.Cleanup(func() { a.waitForShell(`scancel --me; test -z "$(squeue -h)"`) })
}
