package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
)

var schemaSpec = commandSpec{
	name: "schema", usage: "print the JSON Schema of each document and each command's response", isCampaignOptional: true,
	flags:   []cli.Flag{newStringFlag("name", "print only the schema with this `NAME`, such as delivery or claim_response")},
	handler: newHandler(runSchema),
}

type schemaResponse struct {
	envelope
	// Schemas are encoded as top-level keys.
	Schemas map[string]*jsonschema.Schema `json:"-"`
}

// MarshalJSON encodes the envelope's keys and Schemas as one object.
func (r *schemaResponse) MarshalJSON() ([]byte, error) {
	var object campaign.Params
	if err := json.Unmarshal(campaign.JSON(r.envelope), &object); err != nil {
		return nil, err
	}
	for name, schema := range r.Schemas {
		object[name] = campaign.JSON(schema)
	}
	return json.Marshal(object)
}

func runSchema(inv *invocation) (*schemaResponse, error) {
	schemas, err := buildSchemas(inv.allSpecs)
	if err != nil {
		return nil, err
	}
	var printed any = schemas
	if name := inv.String("name"); name != "" {
		if schemas[name] == nil {
			return nil, campaign.BadInput("unknown --name %q; valid names: %s", name, strings.Join(slices.Sorted(maps.Keys(schemas)), ", "))
		}
		printed = schemas[name]
		schemas = map[string]*jsonschema.Schema{name: schemas[name]}
	}
	text, err := json.MarshalIndent(printed, "", "  ")
	if err != nil {
		return nil, err
	}
	inv.appendLine("%s", text)
	return &schemaResponse{Schemas: schemas}, nil
}
