package remote

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
)

// Caller is the client of a relayed command, as seen from the remote machine.
type Caller struct {
	Request
	send frameWriter
}

// SendFiles transfers fileSet to the client.
func (c *Caller) SendFiles(fileSet FileSet) error { return c.send(frame{FileSet: &fileSet}) }

// Serve reads one Request from stdin and calls run, with os.Stdin and os.Stdout connected to the client's.
func Serve(run func(*Caller) (exitCode int)) error {
	fmt.Println(handshakePrefix + "ready")
	var mutex sync.Mutex
	encoder, decoder := gob.NewEncoder(os.Stdout), gob.NewDecoder(os.Stdin)
	caller := &Caller{send: func(f frame) error {
		mutex.Lock()
		defer mutex.Unlock()
		return encoder.Encode(f)
	}}
	err := decoder.Decode(&caller.Request)
	for name, value := range caller.Env {
		err = cmp.Or(err, os.Setenv(name, value))
	}
	stdin, stdinWriter, stdinErr := os.Pipe()
	stdoutReader, stdout, stdoutErr := os.Pipe()
	if err := cmp.Or(err, stdinErr, stdoutErr); err != nil {
		return err
	}
	// The deferred request keeps the original files reachable; garbage collection would close their descriptors.
	defer func(in, out *os.File) { os.Stdin, os.Stdout = in, out }(os.Stdin, os.Stdout)
	os.Stdin, os.Stdout = stdin, stdout
	go forwardStdin(decoder, stdinWriter)
	copyResult := make(chan error)
	go func() {
		_, err := io.Copy(caller.send, stdoutReader)
		copyResult <- err
	}()
	exitCode := run(caller)
	_ = stdout.Close() // closing a pipe loses no data
	return cmp.Or(<-copyResult, caller.send(frame{IsLast: true, ExitCode: exitCode}))
}

// forwardStdin copies frames to the command's stdin. A dropped connection raises SIGHUP, which ends exec but not the daemon's runs.
func forwardStdin(decoder *gob.Decoder, stdinWriter *os.File) {
	for {
		var f frame
		if decoder.Decode(&f) != nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
			return
		}
		_, _ = stdinWriter.Write(f.Data) // the command may not read all of its input
		if f.IsLast {
			_ = stdinWriter.Close()
		}
	}
}
