package ordered

// At returns the value under a path of keys in nested objects, or nil.
func At(value any, keys ...string) any {
	for _, key := range keys {
		object, _ := value.(Object)
		value, _ = object.Get(key)
	}
	return value
}
