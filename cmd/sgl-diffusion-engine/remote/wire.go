// Package remote runs a command of this program on another machine, through the user's own ssh and docker exec.
//
// A command uses one connection. A fixed shell script prints the system type, receives the binary unless it is cached,
// and starts Serve. Arguments are then sent as data, so no shell quotes them and no process list shows them.
package remote

import (
	"fmt"
	"path/filepath"
)

// RelayCommand is the hidden command that calls Serve.
const RelayCommand = "relay"

// Request is a command line and the client's context.
type Request struct {
	Args []string
	Env  map[string]string
	// Program is the caller's name for this program.
	Program              string
	IsTerminal, HasColor bool
	// OutputPath is the client's --out, and DownloadDir its directory for all other files. Both are absolute.
	OutputPath, DownloadDir string
}

// FileSet holds files for the client, keyed by their paths relative to Path. The key "" is Path itself.
type FileSet struct {
	Path  string
	Files map[string][]byte
}

// validateFileSet rejects a file outside OutputPath and DownloadDir, so that the remote machine cannot write elsewhere on the client.
func (r Request) validateFileSet(fileSet FileSet) error {
	relativePath, err := filepath.Rel(r.DownloadDir, fileSet.Path)
	isAllowed := r.OutputPath != "" && fileSet.Path == r.OutputPath || err == nil && filepath.IsLocal(relativePath)
	for name := range fileSet.Files {
		isAllowed = isAllowed && (name == "" || filepath.IsLocal(name))
	}
	if !isAllowed {
		return fmt.Errorf("the remote machine sent files for %q, outside --out and the download directory", fileSet.Path)
	}
	return nil
}

// frame is a chunk of stdin or stdout, or a FileSet. IsLast marks the final frame in each direction, which
// distinguishes the end of the stream from a dropped connection.
type frame struct {
	Data     []byte
	FileSet  *FileSet
	IsLast   bool
	ExitCode int
}

// frameWriter is an io.Writer that sends each write as one frame.
type frameWriter func(frame) error

func (send frameWriter) Write(data []byte) (int, error) { return len(data), send(frame{Data: data}) }

// handshakePrefix distinguishes handshake lines from a login script's output.
const handshakePrefix = "sgl-diffusion-engine: "

// bootstrapScript contains no single quote, backslash or line break, so that every login shell passes it on unchanged.
const bootstrapScript = `echo; echo ` + handshakePrefix + `$(uname -sm); read digest size || exit 1; ` +
	`dir="${XDG_CACHE_HOME:-$HOME/.cache}/sgl-diffusion-engine/bin/$digest"; program="$dir/sgl-diffusion-engine"; ` +
	`[ -x "$program" ] || { mkdir -p "$dir" && echo ` + handshakePrefix + `send && head -c "$size" > "$program.$$" && ` +
	`[ $(wc -c < "$program.$$") -eq "$size" ] && chmod 755 "$program.$$" && mv "$program.$$" "$program" || { rm -f "$program.$$"; exit 1; }; }; ` +
	`exec "$program" ` + RelayCommand
