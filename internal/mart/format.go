package mart

import "fmt"

// FormatVersion numbers the layout of a mart's bookkeeping and of the states
// in it. Raise it, with a migration, for any change but an addition.
const FormatVersion = 1

// CheckFormat refuses a mart of a later format.
func CheckFormat(name string, version int) error {
	if version > FormatVersion {
		return fmt.Errorf("the mart %s has format version %d, and this Tidemark knows only up to %d; upgrade Tidemark", name, version, FormatVersion)
	}
	return nil
}

// CheckTimeZone refuses to use a mart in another zone than it records. No zone asked for is that one.
func CheckTimeZone(name, recorded, asked string) error {
	if asked != "" && asked != recorded {
		return fmt.Errorf("the mart %s was built in the time zone %s, on which its dates depend; set `time_zone: %[2]s`, or name a new `mart` for %s", name, recorded, asked)
	}
	return nil
}
