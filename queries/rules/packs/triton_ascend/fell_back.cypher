// id: triton-ascend/fell-back
// title: The dynamic CV pipeline gave up on this module
// severity: warning
// The module has the marker triton_ascend.dynamic_cv_pipeline.rc. The pack's other rules may say why.
MATCH (module:Module)
WITH module, module.`attr_triton_ascend.dynamic_cv_pipeline.rc` AS code
WHERE code IS NOT NULL
RETURN module, 'the module fell back with code ' + code
  + CASE code WHEN 1 THEN ' (failed)' WHEN 2 THEN ' (ignored)' WHEN 3 THEN ' (tuple preload failed)' ELSE '' END AS message
