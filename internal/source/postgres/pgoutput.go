package postgres

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"tidemark/internal/project"
	"tidemark/internal/source/change"
)

// logDecoder sorts pgoutput's messages into the tables' feeds.
type logDecoder struct {
	visible visibility
	tables  []*table
	feeds   map[string]*feed
	routes  map[uint32][]route

	transaction uint64
	committed   pglogrepl.LSN
	old, new    [][]byte
	was, is     change.Image
}

// route leads from a relation, as the log last described it, to a feed.
type route struct {
	*feed
	places     []int // of the feed's columns in a tuple; nil if one is missing
	identified bool  // an old tuple has all of them
	keyed      bool
	inserts    bool // nothing else is followed
}

func newDecoder(s *snapshot) *logDecoder {
	d := &logDecoder{visible: s.visible, tables: capturedBy(project.ByLog, s.tables), feeds: map[string]*feed{}, routes: map[uint32][]route{}}
	for _, t := range d.tables {
		d.feeds[t.Name] = &feed{columns: t.loggedColumns(), from: s.log.after}
	}
	return d
}

func (d *logDecoder) take(data []byte) error {
	switch kind := pglogrepl.MessageType(data[0]); kind {
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		return d.row(kind, uint32(int32At(data[1:])), data[5:])
	case pglogrepl.MessageTypeBegin, pglogrepl.MessageTypeRelation, pglogrepl.MessageTypeTruncate:
	default:
		return nil
	}
	message, err := pglogrepl.Parse(data)
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		d.transaction, d.committed = d.visible.widened(m.Xid), m.FinalLSN
	case *pglogrepl.RelationMessage:
		d.describe(m)
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			for _, r := range d.routes[oid] {
				if err := d.add(r, opTruncate, nil); err != nil {
					return err
				}
			}
		}
	}
	return err
}

func (d *logDecoder) describe(m *pglogrepl.RelationMessage) {
	var routes []route
	for _, t := range d.tables {
		if !slices.ContainsFunc(t.relation.Members, func(part member) bool { return part.OID == m.RelationID }) {
			continue
		}
		r := route{feed: d.feeds[t.Name], identified: true, keyed: len(t.key) > 0, inserts: len(t.key) == 0 && t.Mode == project.Append}
		for _, a := range r.columns {
			at := slices.IndexFunc(m.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == a.Name })
			if at < 0 {
				r.places = nil
				break
			}
			r.places, r.identified = append(r.places, at), r.identified && m.Columns[at].Flags&1 != 0
		}
		routes = append(routes, r)
	}
	d.routes[m.RelationID] = routes
}

// add leaves for the next read a transaction that has committed, but that the snapshot does not see yet.
func (d *logDecoder) add(r route, op byte, image change.Image) error {
	if !d.visible.sees(d.transaction) {
		r.from = min(r.from, d.committed)
		return nil
	}
	return r.add(op, d.transaction, image)
}

// row reads the tuples in place, where pglogrepl would allocate for every value.
func (d *logDecoder) row(kind pglogrepl.MessageType, oid uint32, data []byte) (err error) {
	d.old, d.new = d.old[:0], d.new[:0]
	if data[0] != 'N' {
		d.old, data, err = tuple(d.old, nil, data[1:])
	}
	if err == nil && len(data) > 0 {
		d.new, _, err = tuple(d.new, d.old, data[1:])
	}
	for _, r := range d.routes[oid] {
		if err == nil {
			err = d.deliver(r, kind)
		}
	}
	return err
}

func (d *logDecoder) deliver(r route, kind pglogrepl.MessageType) error {
	var oldKnown, newKnown bool
	d.was, oldKnown = r.image(d.was[:0], d.old)
	d.is, newKnown = r.image(d.is[:0], d.new)
	switch {
	case kind == pglogrepl.MessageTypeInsert && newKnown:
		return d.add(r, opInsert, d.is)
	case kind == pglogrepl.MessageTypeDelete && (r.inserts || r.identified && oldKnown):
		return d.add(r, opDelete, d.was)
	case kind == pglogrepl.MessageTypeUpdate && r.inserts:
		return d.add(r, opAfter, nil)
	case kind != pglogrepl.MessageTypeUpdate || !r.identified || !newKnown:
		return d.add(r, opUnknown, nil)
	case !oldKnown || bytes.Equal(d.was, d.is): // the log leaves out an old tuple whose identity did not change
		if !r.keyed {
			return nil
		}
	default:
		if err := d.add(r, opBefore, d.was); err != nil {
			return err
		}
	}
	return d.add(r, opAfter, d.is)
}

// notLogged stands for a large value that an update left alone, and that the old tuple lacks too.
var notLogged = []byte{0}

func (r route) image(image change.Image, values [][]byte) (_ change.Image, known bool) {
	if len(values) == 0 || r.places == nil {
		return image, false
	}
	for _, at := range r.places {
		if bytes.Equal(values[at], notLogged) {
			return image, false
		}
		image = image.With(values[at])
	}
	return image, true
}

// tuple appends a tuple's values, and returns what follows it.
func tuple(values, old [][]byte, data []byte) ([][]byte, []byte, error) {
	count, data := int(int16At(data)), data[2:]
	for i := range count {
		var value []byte
		kind := data[0]
		switch data = data[1:]; kind {
		case pglogrepl.TupleDataTypeNull:
		case pglogrepl.TupleDataTypeText:
			value, data = nextField(data)
		case pglogrepl.TupleDataTypeToast:
			if value = notLogged; i < len(old) && old[i] != nil {
				value = old[i]
			}
		default:
			return nil, nil, fmt.Errorf("the log has a value of the unknown kind %q", kind)
		}
		values = append(values, value)
	}
	return values, data, nil
}
