package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
)

var catalogSpec = commandSpec{
	name: "catalog", usage: "list the known optimization methods; in a campaign, ranked by maximum speed-up", isCampaignOptional: true,
	flags:   []cli.Flag{newTechniqueFlag(), newStringFlag("method", "show the details of the method with this `NAME`, such as cache.block")},
	handler: newHandler(runCatalog),
}

type catalogResponse struct {
	campaignEnvelope
	Methods catalog.RankedMethods `json:"methods"`
}

func runCatalog(inv *invocation) (*catalogResponse, error) {
	methods, err := inv.listMethods()
	if err != nil {
		return nil, err
	}
	if inv.IsSet("technique") {
		technique, err := campaign.ParseTechnique(inv.String("technique"))
		if err != nil {
			return nil, err
		}
		methods = slices.DeleteFunc(methods, func(method catalog.RankedMethod) bool { return method.Technique() != technique })
	}
	if name := inv.String("method"); name != "" {
		methods, err = methods.FilterByID(name)
		if err != nil {
			return nil, err
		}
	}
	inv.appendMethods(methods)
	if len(methods) == 1 {
		inv.appendMethodDetails(methods[0].Method)
	}
	return &catalogResponse{Methods: methods}, nil
}

// listMethods returns every method, ranked if a campaign with a baseline exists.
func (inv *invocation) listMethods() (methods catalog.RankedMethods, err error) {
	state, hasCampaign, err := inv.loadOptionalState()
	if hasCampaign && state.Baseline != nil {
		return catalog.RankMethods(state), nil
	}
	for _, method := range catalog.Methods() {
		methods = append(methods, catalog.RankedMethod{Method: method})
	}
	return methods, err
}

func (r *response) appendMethods(methods catalog.RankedMethods) {
	var rows [][]string
	for _, method := range methods {
		status, description := cmp.Or(method.Tried, "not tried"), method.Does
		if method.RuledOut != "" {
			status = "ruled out"
			description += " Ruled out, because " + method.RuledOut
		}
		maxSpeedup := "-"
		if method.Ceiling > 0 && method.RuledOut == "" {
			maxSpeedup = formatSpeedup(method.Ceiling)
		}
		rows = append(rows, []string{method.ID, maxSpeedup, status, description})
	}
	r.appendTable([]string{"METHOD", "MAX SPEED-UP", "STATUS", "DESCRIPTION"}, 0, rows)
}

func (r *response) appendMethodDetails(method catalog.Method) {
	rows := [][]string{
		{"  acts on:", strings.Join(method.ActsOn, ", ")},
		{"  requires:", string(campaign.JSON(method.Needs))},
		{"  conflicts:", strings.Join(method.Conflicts, ", ")},
	}
	if method.Schedule.FullSteps > 0 {
		rows = append(rows, []string{"  schedule:", string(campaign.JSON(method.Schedule))})
	}
	if method.Switch != nil {
		rows = append(rows, []string{"  activation:", string(campaign.JSON(method.Switch))})
	} else {
		rows = append(rows, []string{"  edit:", method.Source})
	}
	rows = append(rows, []string{"  engagement:", fmt.Sprintf("%s %s", method.Engagement, method.Log)}, []string{"  risk:", method.Risk})
	if method.Published != nil {
		rows = append(rows, []string{"  published:", fmt.Sprintf("%s (%s)", method.Published.Gain, method.Published.Source)})
	}
	r.appendTable(nil, 0, slices.DeleteFunc(rows, func(row []string) bool { return strings.Trim(row[1], " {}") == "" }))
}
