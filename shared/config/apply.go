package config

// Applier names the second MySQL that `binrelay apply` keeps in step.
type Applier struct{}

func defaultApplier() Applier { return Applier{} }

func (Applier) validate() error { return nil }
