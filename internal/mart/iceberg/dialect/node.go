package dialect

import (
	"bytes"
	"encoding/json"
)

// operator is a node of DuckDB's serialized plan, with the fields of every kind.
type operator struct {
	Type        string
	Children    []*operator
	Expressions expressionList

	// These number the tables to which the operator's columns are bound.
	TableIndex     uint64 `json:"table_index"`
	GroupIndex     uint64 `json:"group_index"`
	AggregateIndex uint64 `json:"aggregate_index"`
	GroupingsIndex uint64 `json:"groupings_index"`
	WindowIndex    uint64 `json:"window_index"`
	UnnestIndex    uint64 `json:"unnest_index"`
	MarkIndex      uint64 `json:"mark_index"`
	CTEIndex       uint64 `json:"cte_index"`

	// Scans
	Function       qualifiedName `json:"qname"`
	Data           functionData  `json:"function_data"`
	Names          []string
	ReturnedTypes  []Type                   `json:"returned_types"`
	ColumnIndexes  []struct{ Index uint64 } `json:"column_indexes"`
	Parameters     []literal
	ProjectedInput []int  `json:"projected_input"`
	Ordinality     string `json:"source_ordinality"`
	ReturnTypes    []Type `json:"return_types"`
	Bindings       []binding
	CTEName        string

	// Joins
	JoinType   string `json:"join_type"`
	Conditions []joinCondition
	Condition  *expression
	LeftMap    []int `json:"left_projection_map"`
	RightMap   []int `json:"right_projection_map"`

	Groups            []*expression
	GroupingSets      [][]int `json:"grouping_sets"`
	GroupingFunctions [][]int `json:"grouping_functions"`

	ProjectionMap   []int `json:"projection_map"`
	Projections     []int
	Orders          []ordering
	OrderBy         orderings     `json:"order_by"`
	DistinctTargets []*expression `json:"distinct_targets"`
	Limit           limit         `json:"limit_val"`
	Offset          limit         `json:"offset_val"`
	All             bool          `json:"setop_all"`
}

func (o *operator) walk(visit func(*operator)) {
	visit(o)
	for _, child := range o.Children {
		child.walk(visit)
	}
}

func (o *operator) table() (Table, bool) {
	return Table{o.Data.Catalog, o.Data.Schema, o.Data.Table}, o.Type == "LOGICAL_GET" && o.Function.name() == "seq_scan"
}

// expressionList is one list of expressions or, for VALUES, a list of rows.
type expressionList struct {
	list []*expression
	rows [][]*expression
}

func (l *expressionList) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[[")) {
		return json.Unmarshal(data, &l.rows)
	}
	return json.Unmarshal(data, &l.list)
}

// joinCondition compares the two sides or, without Right, is any condition on both.
type joinCondition struct {
	Left, Right *expression
	Comparison  string
}

type limit struct {
	Type string
	Rows uint64 `json:"constant_integer"`
}

type ordering struct {
	Type       string
	NullOrder  string `json:"null_order"`
	Expression *expression
}

type orderings struct{ Orders []ordering }

type qualifiedName struct{ Path []string }

func (q qualifiedName) name() string {
	if len(q.Path) == 0 {
		return ""
	}
	return q.Path[len(q.Path)-1]
}

type functionData struct {
	Catalog, Schema, Table string
	TryCast                bool `json:"try_cast"`
	LowerInclusive         bool `json:"lower_inclusive"`
	UpperInclusive         bool `json:"upper_inclusive"`
}

// binding identifies a column where DuckDB has not resolved it to a position.
type binding struct {
	Table  uint64 `json:"table_index"`
	Column uint64 `json:"column_index"`
}

// expression is a scalar, aggregate or window expression, with the fields of every kind.
type expression struct {
	Type       string
	ReturnType Type `json:"return_type"`
	Children   []*expression
	Child      *expression
	Index      int
	Binding    binding
	Value      literal
	Function   qualifiedName `json:"qname"`
	Data       functionData  `json:"function_data"`

	Checks []struct {
		When *expression `json:"when_expr"`
		Then *expression `json:"then_expr"`
	} `json:"case_checks"`
	Else *expression `json:"else_expr"`

	Body       *expression `json:"lambda_expr"`
	Parameters int         `json:"parameter_count"`

	AggregateType string `json:"aggregate_type"`
	Filter        *expression
	OrderBys      orderings `json:"order_bys"`

	Partitions  []*expression
	Orders      []ordering
	ArgOrders   []ordering  `json:"arg_orders"`
	FilterExpr  *expression `json:"filters"`
	IgnoreNulls bool        `json:"ignore_nulls"`
	Distinct    bool
	Start, End  string
	StartExpr   *expression `json:"start_expr"`
	EndExpr     *expression `json:"end_expr"`
	Exclude     string      `json:"exclude_clause"`
}

// literal is a serialized value.
type literal struct {
	Type   Type
	IsNull bool `json:"is_null"`
	Value  json.RawMessage
}
