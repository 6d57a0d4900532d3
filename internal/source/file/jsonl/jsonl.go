// Package jsonl reads JSON Lines. It does not use DuckDB's reader, which takes
// every fraction through a double, even into a DECIMAL.
package jsonl

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
	"tidemark/internal/source/file/text"
)

// topBytes is how much of a file gives its first names.
const topBytes = 256 << 10

type contents struct {
	*text.File
	layout  format.Layout
	comment []byte
	index   map[string]int // of the names, in lower case
}

// Open finds the names of a file's first records.
func Open(file format.File, options project.FileOptions) (format.Contents, error) {
	input, err := text.New(file, options.Encoding)
	if err != nil {
		return nil, err
	}
	c := &contents{File: input, comment: []byte(options.Comment), index: map[string]int{}, layout: format.Layout{Resumes: "JSON Lines", Habit: cell.Points, Notes: input.Notes()}}
	for _, name := range file.Known {
		c.addName(name)
	}
	if err = c.findNames(context.Background(), 0, topBytes); err == nil && len(c.index) == 0 {
		err = c.FindNames(context.Background(), 0)
	}
	return c, err
}

func (c *contents) Layout() format.Layout { return c.layout }

func (c *contents) addName(name string) int {
	c.index[strings.ToLower(name)] = len(c.layout.Names)
	c.layout.Names = append(c.layout.Names, name)
	return len(c.layout.Names) - 1
}

func (c *contents) FindNames(ctx context.Context, from int64) error {
	return c.findNames(ctx, from, math.MaxInt64)
}

func (c *contents) findNames(ctx context.Context, from, to int64) error {
	r, err := c.rows(from, to)
	if err != nil {
		return err
	}
	defer r.Close()
	for r.addsNames = true; err == nil; {
		if _, err = r.Next(); err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, format.ErrUnfinished) {
		return nil
	}
	return err
}

func (c *contents) Rows(from, to int64) (format.Rows, error) { return c.rows(from, to) }

func (c *contents) Split(from int64, n int) ([]int64, error) {
	return c.File.Split(from, n, func(window []byte) int { return bytes.IndexByte(window, '\n') + 1 })
}
