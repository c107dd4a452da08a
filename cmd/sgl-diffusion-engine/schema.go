package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/controller/audit"
	"sgl-diffusion-engine/controller/compare"
	"sgl-diffusion-engine/controller/export"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/trace"
	"sgl-diffusion-engine/progress"
)

// documentTypes lists the files and shared objects that have a schema.
var documentTypes = map[string]reflect.Type{
	"request":     reflect.TypeFor[campaign.Request](),
	"delivery":    reflect.TypeFor[campaign.Delivery](),
	"answer":      reflect.TypeFor[envelope](),
	"work":        reflect.TypeFor[progress.WorkSummary](),
	"work_order":  reflect.TypeFor[progress.WorkOrder](),
	"verdict":     reflect.TypeFor[campaign.Verdict](),
	"review":      reflect.TypeFor[controller.Review](),
	"certificate": reflect.TypeFor[campaign.Certificate](),
	"progress":    reflect.TypeFor[progress.Progress](),
	"manifest":    reflect.TypeFor[export.Manifest](),
	"evidence":    reflect.TypeFor[evidence.Record](),
	"profile":     reflect.TypeFor[trace.Digest](),
	"compare":     reflect.TypeFor[compare.Report](),
	"audit":       reflect.TypeFor[audit.Report](),
}

// requiredInputKeys lists the documents that users write, each with its required keys.
var requiredInputKeys = map[string][]string{"request": {}, "delivery": {"hypothesis"}}

// buildSchemas returns the schema of each document, and of each public command's response as COMMAND_response.
func buildSchemas(specs []commandSpec) (map[string]*jsonschema.Schema, error) {
	schemas := map[string]*jsonschema.Schema{}
	for name, documentType := range documentTypes {
		requiredKeys, isInput := requiredInputKeys[name]
		schema, err := inferSchema(documentType, isInput)
		if err != nil {
			return nil, fmt.Errorf("build schema %s: %w", name, err)
		}
		if isInput {
			schema.Required = requiredKeys
		}
		schemas[name] = schema
	}
	for name, responseType := range listResponseTypes("", specs) {
		schema, err := buildResponseSchema(responseType)
		if err != nil {
			return nil, fmt.Errorf("build schema %s: %w", name, err)
		}
		schemas[name] = schema
	}
	return schemas, nil
}

func listResponseTypes(prefix string, specs []commandSpec) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, spec := range specs {
		if spec.handler.responseType != nil {
			types[prefix+spec.name+"_response"] = spec.handler.responseType
		}
		maps.Copy(types, listResponseTypes(prefix+spec.name+"_", spec.subcommands))
	}
	return types
}

// buildResponseSchema describes both outcomes of a command: responseType, or an error with any subset of its keys.
func buildResponseSchema(responseType reflect.Type) (*jsonschema.Schema, error) {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	commonKeys, err := addProperties(schema, reflect.TypeFor[errorResponse]())
	if err != nil {
		return nil, err
	}
	successKeys, err := addProperties(schema, responseType)
	if err != nil {
		return nil, err
	}
	slices.Sort(successKeys)
	schema.Required = commonKeys
	schema.AnyOf = []*jsonschema.Schema{{Required: slices.Compact(successKeys)}, {Required: []string{"error"}}}
	return schema, nil
}

// addProperties adds the JSON keys of structType to schema, and returns those that are always present. Unlike
// jsonschema.ForType, it treats the keys of an embedded pointer as optional.
func addProperties(schema *jsonschema.Schema, structType reflect.Type) (requiredKeys []string, err error) {
	for field := range structType.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		var keys []string
		switch {
		case field.Anonymous && field.Type.Kind() == reflect.Pointer:
			_, err = addProperties(schema, field.Type.Elem())
		case field.Anonymous:
			keys, err = addProperties(schema, field.Type)
		case field.IsExported() && key != "-":
			schema.Properties[key], err = inferSchema(field.Type, false)
			if !strings.Contains(options, "omit") {
				keys = []string{key}
			}
		}
		if err != nil {
			return nil, err
		}
		requiredKeys = append(requiredKeys, keys...)
	}
	return requiredKeys, nil
}

func inferSchema(goType reflect.Type, isInput bool) (*jsonschema.Schema, error) {
	schema, err := jsonschema.ForType(goType, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[campaign.Scalar]():       {Types: []string{"string", "number", "boolean"}},
		reflect.TypeFor[campaign.Target]():       {Types: []string{"string", "number"}},
		reflect.TypeFor[campaign.PromptSource](): {Types: []string{"string", "array"}},
		reflect.TypeFor[campaign.Params]():       {Type: "object"},
		reflect.TypeFor[[]byte]():                {Types: []string{"null", "string"}},
	}})
	if err != nil {
		return nil, err
	}
	relaxSchema(schema, isInput)
	return schema, nil
}

// relaxSchema removes the library's default constraints: an input may omit keys, and an output may gain keys or
// encode a nil map as null.
func relaxSchema(schema *jsonschema.Schema, isInput bool) {
	switch {
	case schema == nil:
		return
	case isInput:
		schema.Required = nil
	case schema.Properties != nil:
		schema.AdditionalProperties = nil
	case schema.Type == "object":
		schema.Type, schema.Types = "", []string{"null", "object"}
	}
	relaxSchema(schema.Items, isInput)
	for _, property := range schema.Properties {
		relaxSchema(property, isInput)
	}
}
