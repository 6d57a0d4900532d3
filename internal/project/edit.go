package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// editing makes this process's edits follow one another.
var editing sync.Mutex

// edit changes the project file as it is now. change makes its change twice, in
// the text and in an unchecked model, and the text is saved only if it then means just that model.
func (p *Project) edit(change func(now, wanted *Project, e *editor) error) error {
	editing.Lock()
	defer editing.Unlock()
	text, err := os.ReadFile(p.places.file)
	if err != nil {
		return err
	}
	now, err := p.reread(text)
	if err != nil {
		return fmt.Errorf("mend the project file first: %w", err)
	}
	wanted, e := p.blank(), &editor{}
	if e.document, err = parseDocument(string(text)); err != nil || e.root == nil {
		return errLayout
	}
	_, _ = decode(text, wanted) // it has just been read without a problem
	if err := cmp.Or(change(now, wanted, e), e.err); err != nil {
		return err
	}
	if problems := wanted.check(); len(problems) > 0 {
		return problems
	}
	if len(e.text) > maxFileSize {
		return Problemf("the project file would be larger than the limit of 4 MiB")
	}
	if got, err := p.reread([]byte(e.text)); err != nil || !bytes.Equal(got.meaning(), wanted.meaning()) {
		return errLayout
	}
	if latest, err := os.ReadFile(p.places.file); err != nil || !bytes.Equal(latest, text) {
		return Problemf("the project file has just been changed by someone else; try again")
	}
	return p.save([]byte(e.text))
}

func (p *Project) blank() *Project {
	return &Project{Dir: p.Dir, places: places{file: p.places.file, lines: map[string]int{}}}
}

// reread is Load for another text of the same file.
func (p *Project) reread(text []byte) (*Project, error) { return p.blank().read(text) }

// meaning is equal for two projects that differ only in how they are written.
func (p *Project) meaning() []byte {
	for _, c := range p.Criteria {
		c.Conditions = append([]Condition{}, c.Conditions...)
	}
	p.Criteria = append([]*Criteria{}, p.Criteria...)
	encoded, _ := json.Marshal(p) // plain data cannot fail
	return encoded
}

// RenameObject changes the key under which the project file defines an object, and nothing else in it.
// Unlike an edit, that may leave the project broken, until its user has changed what mentions the object.
func (p *Project) RenameObject(name, to string) error {
	editing.Lock()
	defer editing.Unlock()
	text, err := os.ReadFile(p.places.file)
	if err != nil {
		return err
	}
	if d, err := parseDocument(string(text)); err == nil {
		for _, section := range []string{"tables", "entities", "cubes"} {
			if at := d.find(section, name); len(at.rest) == 0 {
				return p.save([]byte(d.text[:at.start] + literal(to) + ":" + d.text[at.lead:]))
			}
		}
	}
	return Problemf("%s cannot be found in %s; rename it there by hand", name, p.places.file)
}

// save replaces the project file whole, or not at all.
func (p *Project) save(text []byte) error {
	path, err := filepath.EvalSymlinks(p.places.file)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, info.Mode()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
