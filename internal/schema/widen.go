package schema

// integerDigits is how many digits the largest value of each integer kind has.
var integerDigits = map[Kind]int{Int8: 3, Int16: 5, Int32: 10, Int64: 19, Uint64: 20, Int128: 39}

// Holds reports whether every value of the other type converts to t without loss.
func (t Type) Holds(other Type) bool {
	switch {
	case t == other:
		return true
	case t == Of(Text):
		return other.Kind != Blob
	case t.Dims != other.Dims:
		return false
	case t.Dims > 0:
		return t.Elem().Holds(other.Elem())
	case t.IsInteger() && other.IsInteger():
		return t.Kind > other.Kind && t.Kind != Uint64
	case t.Kind == Decimal && other.IsInteger():
		return t.Precision-t.Scale >= integerDigits[other.Kind]
	case t.Kind == Decimal && other.Kind == Decimal:
		return t.Scale >= other.Scale && t.Precision-t.Scale >= other.Precision-other.Scale
	case t.Kind == Float64:
		return other.Kind == Float32 || other.IsInteger() && other.Kind <= Int32
	case t.Kind == Timestamp:
		return other.Kind == Date
	}
	return false
}
