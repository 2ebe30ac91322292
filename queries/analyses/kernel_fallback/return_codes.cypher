// id: kernel-fallback/return-codes
// title: The dynamic CV pipeline's return code on each module in $modules
// parameters: $modules (element ids)
UNWIND $modules AS id
MATCH (module:Module) WHERE elementId(module) = id
RETURN collect([module.index, module.`attr_triton_ascend.dynamic_cv_pipeline.rc`]) AS return_codes
