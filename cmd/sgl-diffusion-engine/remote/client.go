package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/evidence/runlog"
)

// Route identifies a remote machine by its ssh host, its container, or both.
type Route struct{ Host, Container string }

var containerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

func (r Route) buildCommand() (*exec.Cmd, error) {
	argv := []string{"sh", "-c", bootstrapScript}
	if r.Container != "" {
		if !containerName.MatchString(r.Container) {
			return nil, campaign.BadInput("--container %q is not a valid container name", r.Container)
		}
		argv = append([]string{"docker", "exec", "-i", r.Container}, argv...)
	}
	if r.Host != "" {
		argv = []string{"ssh", "-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15", "--", r.Host, shell.QuoteAll(argv)}
	}
	return exec.Command(argv[0], argv[1:]...), nil
}

// connection is the stdin and stdout of the ssh or docker process.
type connection struct {
	in  io.WriteCloser
	out *bufio.Reader
}

var errDropped = errors.New("the connection ended")

// RunCommand executes request remotely and returns its exit code. stdin may be nil; receive stores the returned files.
func (r Route) RunCommand(request Request, stdin io.Reader, receive func(FileSet) error) (exitCode int, err error) {
	transport, err := r.buildCommand()
	if err != nil {
		return 0, err
	}
	var stderrTail bytes.Buffer
	// WaitDelay is needed because a persistent ssh control master keeps stderr open.
	transport.Stderr, transport.WaitDelay = io.MultiWriter(os.Stderr, tailWriter{&stderrTail}), 200*time.Millisecond
	in, err := transport.StdinPipe()
	if err != nil {
		return 0, err
	}
	out, err := transport.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := transport.Start(); err != nil {
		return 0, err
	}
	c := connection{in, bufio.NewReader(out)}
	code, advice := "unreachable", "The command did not start."
	err = c.performHandshake()
	if err == nil {
		code, advice = "disconnected", "Active runs continue: repeat the command, or run wait."
		exitCode, err = c.exchangeFrames(request, stdin, receive)
	}
	// Closing either pipe ends the remote process.
	_ = in.Close()
	_ = out.Close()
	waitErr := transport.Wait()
	if errors.Is(err, errDropped) {
		cause := cmp.Or(runlog.GetLastLines(stderrTail.String(), 1), fmt.Sprint(waitErr))
		err = &campaign.Error{Code: code, Message: fmt.Sprintf("the connection to %s ended (%s). %s", cmp.Or(r.Host, r.Container), cause, advice)}
	}
	return exitCode, err
}

// tailWriter keeps the latest write and up to 1024 bytes before it.
type tailWriter struct{ *bytes.Buffer }

func (t tailWriter) Write(data []byte) (int, error) {
	t.Next(max(0, t.Len()-1024))
	return t.Buffer.Write(data)
}

// readHandshakeLine returns the next line that starts with handshakePrefix, without that prefix.
func (c connection) readHandshakeLine() (string, error) {
	for {
		line, err := c.out.ReadString('\n')
		if err != nil {
			return "", errDropped
		}
		if message, hasPrefix := strings.CutPrefix(line, handshakePrefix); hasPrefix {
			return strings.TrimSpace(message), nil
		}
	}
}

// performHandshake uploads the binary if needed and waits until it is serving. A failed write surfaces in the next read.
func (c connection) performHandshake() error {
	system, err := c.readHandshakeLine()
	if err != nil {
		return err
	}
	binary, err := readBinary(system)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(c.in, campaign.Digest(binary)[:16], len(binary))
	message, err := c.readHandshakeLine()
	if message == "send" {
		_, _ = c.in.Write(binary)
		_, err = c.readHandshakeLine()
	}
	return err
}

// exchangeFrames sends request and stdin, and handles the remote frames until the last one.
func (c connection) exchangeFrames(request Request, stdin io.Reader, receive func(FileSet) error) (exitCode int, err error) {
	go func() {
		encoder := gob.NewEncoder(c.in)
		send := frameWriter(func(f frame) error { return encoder.Encode(f) })
		err := encoder.Encode(request)
		var copiedBytes int64
		if err == nil && stdin != nil {
			copiedBytes, err = io.Copy(send, stdin)
		}
		// Truncated input must not end with a final frame. An unreadable stdin, as under nohup, counts as empty.
		if err != nil && copiedBytes > 0 || send(frame{IsLast: true}) != nil {
			_ = c.in.Close() // the decoder below then returns errDropped
		}
	}()
	for decoder := gob.NewDecoder(c.out); err == nil; {
		var f frame
		switch {
		case decoder.Decode(&f) != nil:
			return 0, errDropped
		case f.IsLast:
			return f.ExitCode, nil
		case f.FileSet != nil:
			err = request.validateFileSet(*f.FileSet)
			if err == nil {
				err = receive(*f.FileSet)
			}
		default:
			_, err = os.Stdout.Write(f.Data)
		}
	}
	return 0, err
}
