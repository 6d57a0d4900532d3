package bind

import "strings"

// These lists say what is known to give the same result for the same input.
// DuckDB's own labels will not do: it calls current_localtimestamp consistent.
// SQL with any other function is recomputed at every refresh.

var scalarFunctions = words(`
	+ - * / // % ** ^ & | ~ << >> || @ ^@ && @> <@ ->> ~~ ~~* ~~~ !~~ !~~*
	abs acos acosh add asin asinh atan atan2 atanh bit_count cbrt ceil ceiling cos cosh cot degrees divide even exp factorial fdiv
	floor fmod gamma gcd greatest isfinite isinf isnan lcm least lgamma ln log log10 log2 mod multiply pi pow power radians round
	round_even roundbankers sign signbit sin sinh sqrt subtract tan tanh trunc xor if nullif error typeof
	ascii base64 bin bit_length char_length character_length chr concat concat_ws contains damerau_levenshtein decode editdist3
	encode ends_with format format_bytes from_base64 from_hex hamming hash hex ilike_escape instr jaccard jaro_similarity
	jaro_winkler_similarity lcase left len length levenshtein like_escape lower lpad ltrim md5 md5_number md5_number_lower
	md5_number_upper nfc_normalize not_ilike_escape not_like_escape octet_length ord overlay parse_dirname parse_dirpath
	parse_filename parse_path position prefix printf regexp_escape regexp_extract regexp_extract_all regexp_full_match
	regexp_matches regexp_replace regexp_split_to_array repeat replace reverse right rpad rtrim sha1 sha256 split split_part
	starts_with str_split str_split_regex string_split string_split_regex string_to_array strip_accents strlen strpos substr
	substring suffix to_base to_base64 to_hex translate trim ucase unhex unicode upper url_decode url_encode
	age century date_add date_diff date_part date_sub date_trunc datediff datepart datesub datetrunc day dayname dayofmonth
	dayofweek dayofyear days_in_month decade epoch epoch_ms epoch_ns epoch_us era hour isodow isoyear julian last_day make_date
	make_time make_timestamp make_timestamp_ms make_timestamp_ns make_timestamptz microsecond millennium millisecond minute month
	monthname nanosecond quarter second strftime strptime time_bucket timezone timezone_hour timezone_minute to_centuries to_days
	to_decades to_hours to_microseconds to_millennia to_milliseconds to_minutes to_months to_quarters to_seconds to_timestamp
	to_weeks to_years try_strptime week weekday weekofyear year yearweek uuid_extract_timestamp uuid_extract_version
	apply array_append array_cat array_concat array_contains array_extract array_filter array_has array_has_all array_has_any
	array_length array_position array_prepend array_reverse array_slice array_sort array_to_string array_transform cardinality
	element_at filter flatten generate_series list_append list_apply list_avg list_cat list_concat list_contains list_count
	list_element list_extract list_filter list_first list_has list_has_all list_has_any list_last list_max list_min list_pack
	list_position list_prepend list_reduce list_reverse list_reverse_sort list_slice list_sort list_sum list_transform list_unique
	list_value list_zip map map_contains map_extract map_keys map_values range row struct_extract struct_insert struct_pack
	aggregate array_aggr array_aggregate array_apply array_distinct array_indexof array_intersect array_pop_back array_pop_front
	array_push_back array_push_front array_reduce array_resize array_reverse_sort array_select array_to_string_comma_default
	array_unique array_value array_where array_zip list_aggr list_aggregate list_any_value list_bool_and list_bool_or
	list_distinct list_grade_up list_indexof list_intersect list_median list_mode list_product list_resize list_select
	list_string_agg list_where reduce map_concat map_contains_entry map_contains_value map_entries map_extract_value
	map_from_entries struct_concat struct_extract_at struct_keys struct_values enum_code enum_first enum_last enum_range
	array_cosine_distance array_cosine_similarity array_distance array_dot_product array_inner_product list_cosine_distance
	list_cosine_similarity list_distance list_dot_product list_inner_product bar bit_position from_binary get_bit
	greatest_common_divisor least_common_multiple left_grapheme length_grapheme mismatches nextafter right_grapheme set_bit
	substring_grapheme to_binary unbin from_json_strict json_insert json_normalize json_pretty json_remove json_replace
	json_set json_strip_nulls json_structure json_transform_strict
	array_to_json from_json json json_array json_array_length json_contains json_exists json_extract json_extract_path
	json_extract_path_text json_extract_string json_keys json_merge_patch json_object json_quote json_transform json_type
	json_valid json_value row_to_json to_json`)

// orderFreeAggregates give the same result whatever the order of their rows, rounding aside.
var orderFreeAggregates = words(`
	approx_count_distinct avg bit_and bit_or bit_xor bool_and bool_or corr count count_if count_star countif covar_pop covar_samp
	entropy favg fsum geomean geometric_mean histogram kahan_sum kurtosis kurtosis_pop mad max mean median min product quantile
	quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy sem
	skewness stddev stddev_pop stddev_samp sum sumkahan var_pop var_samp variance wavg weighted_avg`)

var orderedAggregates = words(`
	any_value approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_max_nulls_last arg_min arg_min_null
	arg_min_nulls_last argmax argmin array_agg bitstring_agg first group_concat json_group_array json_group_object last list
	listagg max_by min_by mode reservoir_quantile string_agg`)

var windowFunctions = words(`
	cume_dist dense_rank fill first_value lag last_value lead nth_value ntile percent_rank rank rank_dense row_number`)

// rowMakers are deterministic, but give several rows for one.
var rowMakers = words(`unnest unlist generate_subscripts regexp_split_to_table json_each json_tree`)

// clockColumns are functions that SQL lets stand without brackets.
var clockColumns = words(`
	current_date current_time current_timestamp localtime localtimestamp current_user current_role session_user rowid`)

func words(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

func isAggregate(name string) bool { return orderFreeAggregates[name] || orderedAggregates[name] }

func deterministic(name string, arguments int) bool {
	if name == "age" && arguments < 2 { // measured from today
		return false
	}
	return scalarFunctions[name] || isAggregate(name) || windowFunctions[name] || rowMakers[name]
}
