package postgres

import (
	"errors"
	"fmt"

	"tidemark/internal/schema"
)

// An array is sent as its number of dimensions, a flag and its element type,
// then each dimension's length and lower bound, and then the elements.
const (
	arrayHeader    = 12
	arrayDimension = 8
)

var errLowerBound = errors.New("does not start at index 1, so it does not fit")

// dimensionsError is an array with this many dimensions, in a column of another number.
type dimensionsError int

func (e dimensionsError) Error() string {
	return fmt.Sprintf("has %d dimensions, so it does not fit", int(e))
}

func decodeArray(element decoder) decoder {
	return func(v *schema.Vector, b []byte) error {
		dims := int(int32At(b))
		if dims == 0 {
			v.EndList()
			return nil
		}
		if dims != v.Type.Dims {
			return dimensionsError(dims)
		}
		end := arrayHeader + dims*arrayDimension
		_, err := decodeList(v, element, b[arrayHeader:end], b[end:])
		return err
	}
}

// decodeList appends one list of the first of the dimensions, and returns the elements left.
func decodeList(v *schema.Vector, element decoder, dimensions, elements []byte) (rest []byte, err error) {
	if int32At(dimensions[4:]) != 1 {
		return nil, errLowerBound
	}
	for range int32At(dimensions) {
		if len(dimensions) > arrayDimension {
			elements, err = decodeList(v.Elems, element, dimensions[arrayDimension:], elements)
		} else if size := int(int32At(elements)); size < 0 {
			v.Elems.AppendNull()
			elements = elements[4:]
		} else {
			err = element(v.Elems, elements[4:4+size])
			elements = elements[4+size:]
		}
		if err != nil {
			return nil, err
		}
	}
	v.EndList()
	return elements, nil
}
