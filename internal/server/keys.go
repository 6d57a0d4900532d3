package server

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// role is what a request may do.
type role int

const (
	nobody role = iota
	viewer
	operator
	// commandLine is an operator on this machine, who has the mart itself at hand and so no limits on a query.
	commandLine
)

// keys are the secrets that the server accepts.
type keys struct {
	tokens [commandLine + 1]string
	// sessions stand for the tokens in links and cookies, and end with the process.
	sessions [commandLine + 1]string
}

func loadKeys(martPath string) (k keys, err error) {
	if k.tokens[operator], err = loadToken("TIDEMARK_TOKEN", martPath+".token"); err != nil {
		return k, err
	}
	if k.tokens[viewer], err = loadToken("TIDEMARK_READ_TOKEN", martPath+".read-token"); err != nil {
		return k, err
	}
	if k.tokens[viewer] == k.tokens[operator] {
		return k, errors.New("the read-only token is the same as the full one; give TIDEMARK_READ_TOKEN another value")
	}
	k.tokens[commandLine], k.sessions[viewer], k.sessions[operator] = rand.Text(), rand.Text(), rand.Text()
	return k, nil
}

// loadToken takes a token from the environment, else from a file that it makes if need be.
func loadToken(variable, path string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
		return token, nil
	}
	text, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(text)); err == nil && token != "" {
		return token, os.Chmod(path, 0o600)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w; make it readable, or set %s", err, variable)
	}
	token := rand.Text()
	return token, writePrivate(path, []byte(token+"\n"))
}

// writePrivate makes a file that only its owner can read, whatever was there.
func writePrivate(path string, content []byte) error {
	aside := path + "." + rand.Text()[:8]
	if err := os.WriteFile(aside, content, 0o600); err != nil {
		return err
	}
	return os.Rename(aside, path)
}

func (k keys) roleOf(secret string) role {
	for r := commandLine; r > nobody && secret != ""; r-- {
		if subtle.ConstantTimeCompare([]byte(secret), []byte(k.tokens[r]))|subtle.ConstantTimeCompare([]byte(secret), []byte(k.sessions[r])) == 1 {
			return r
		}
	}
	return nobody
}
