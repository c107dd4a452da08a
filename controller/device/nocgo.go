//go:build !cgo || !linux

package device

import "errors"

func open() (read func() (Reading, error), err error) {
	return nil, errors.New("this program was built without cgo; install a C compiler and build it again")
}
