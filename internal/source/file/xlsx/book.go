package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"path"
	"strings"

	"tidemark/internal/source/file/format"
)

// maxSheets is far past what Excel opens in any time.
const maxSheets = 10_000

// book is what a workbook's sheets have in common.
type book struct {
	file    format.File
	sheets  []sheet
	strings string // the part with the shared strings, if any
	styles  []style
	is1904  bool
}

type sheet struct {
	name, part string
	hidden     bool
}

type link struct{ kind, part string }

// links returns what a part refers to, by id.
func (a *archive) links(from string) (map[string]link, error) {
	folder, name := path.Split(from)
	links := map[string]link{}
	return links, a.each(folder+"_rels/"+name+".rels", func(e xml.StartElement) error {
		target, absolute := strings.CutPrefix(attribute(e, "Target"), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		if a.parts[strings.ToLower(target)] != nil {
			links[attribute(e, "Id")] = link{path.Base(attribute(e, "Type")), target}
		}
		return nil
	})
}

func linkTo(links map[string]link, kind string) string {
	for _, l := range links {
		if l.kind == kind {
			return l.part
		}
	}
	return ""
}

// each visits the elements of one of the small parts.
func (a *archive) each(name string, visit func(xml.StartElement) error) error {
	p, err := a.open(name, maxOtherBytes)
	if err != nil {
		return err
	}
	return p.each(visit)
}

func readBook(file format.File) (*book, error) {
	a, err := openArchive(file)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	if a.parts["xl/workbook.bin"] != nil || a.parts["content.xml"] != nil {
		return nil, errors.New("the file is a binary (.xlsb) or OpenDocument (.ods) workbook; save it as .xlsx")
	}
	links, err := a.links("")
	main := linkTo(links, "officeDocument")
	if err == nil {
		links, err = a.links(main)
	}
	if err != nil {
		return nil, err
	}
	b := &book{file: file, strings: linkTo(links, "sharedStrings")}
	err = a.each(main, func(e xml.StartElement) error {
		switch to := links[attribute(e, "id")]; {
		case e.Name.Local == "workbookPr":
			b.is1904 = b.is1904 || attribute(e, "date1904") == "1" || attribute(e, "date1904") == "true"
		case e.Name.Local != "sheet":
		case to.part == "":
			return damaged(fmt.Errorf("the sheet %q is missing", attribute(e, "name")))
		case len(b.sheets) == maxSheets:
			return fmt.Errorf("the workbook has more sheets than the limit of %d", maxSheets)
		case to.kind == "worksheet":
			b.sheets = append(b.sheets, sheet{attribute(e, "name"), to.part, strings.Contains(attribute(e, "state"), "idden")})
		}
		return nil
	})
	if styles := linkTo(links, "styles"); err == nil && styles != "" {
		b.styles, err = a.readStyles(styles)
	} else if err == nil && len(b.sheets) == 0 {
		err = errors.New("the file holds no worksheet; save it as an Excel workbook")
	}
	return b, err
}
