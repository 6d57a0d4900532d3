package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"tidemark/internal/source/filestamp"
)

// match is one of a table's files.
type match struct {
	path  string
	name  string // below the pattern's fixed folders, so that it survives a move
	stamp filestamp.Stamp
}

// find lists the files of a path or glob, by name. What exists is taken
// literally, whatever characters it has. Only a glob may match nothing.
func find(pattern string) (matches []match, err error) {
	base := filepath.Dir(pattern)
	for !exists(base) && base != filepath.Dir(base) {
		base = filepath.Dir(base)
	}
	rest, err := filepath.Rel(base, pattern)
	if err != nil {
		return nil, err
	}
	if rest = filepath.ToSlash(rest); exists(pattern) || !strings.ContainsAny(rest, "*?[{") {
		info, err := os.Stat(pattern)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("the file %s does not exist; put it there, or correct `file`", pattern)
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is not a plain file; for the files in a folder, end `file` with /*.csv", pattern)
		}
		return []match{newMatch(base, rest, info)}, nil
	}
	names, err := doublestar.Glob(os.DirFS(base), rest, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow(),
		doublestar.WithNoHidden(), doublestar.WithCaseInsensitive())
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", pattern, err)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		info, err := os.Stat(filepath.Join(base, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// Office keeps a lock file named ~$… beside each open document.
		if err == nil && info.Mode().IsRegular() && !strings.HasPrefix(info.Name(), "~$") {
			matches = append(matches, newMatch(base, name, info))
		}
	}
	return matches, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func newMatch(base, name string, info fs.FileInfo) match {
	m := match{path: filepath.Join(base, name), name: name, stamp: filestamp.Of(info)}
	if !utf8.ValidString(name) {
		m.name = strings.Trim(strconv.Quote(name), `"`)
	}
	return m
}
