package config

import (
	"fmt"

	"binrelay/shared/rules"
)

// Doctor holds the settings of the command of that name.
type Doctor struct {
	Acknowledge []Acknowledgement `yaml:"acknowledge"`
}

// Acknowledgement makes a known problem a warning, so that it does not fail a deployment.
type Acknowledgement struct {
	Check string `yaml:"check"`
	// Tables limits it to these. Without any, it covers all that the check finds.
	Tables rules.Patterns `yaml:"tables"`
}

func (d Doctor) validate() error {
	for i, entry := range d.Acknowledge {
		if entry.Check == "" {
			return fmt.Errorf("doctor.acknowledge[%d].check is missing; give a name that binrelay doctor prints, such as tables.cascades", i)
		}
		if entry.Tables != nil && len(entry.Tables) == 0 {
			return fmt.Errorf("doctor.acknowledge[%d].tables is empty; give a pattern, or leave it out to acknowledge the whole check", i)
		}
	}
	return nil
}
