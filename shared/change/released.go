package change

// Tombstone is the former name of RetirementName.
func Tombstone(topic string) TableName { return RetirementName(topic) }
