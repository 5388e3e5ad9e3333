//! Has the driver compile a [`Layout`].

use ash::vk;

use super::device::Device;
use super::layout::{Layout, Module};
use super::{Format, State};
use crate::nir::Stage;
use crate::{Error, Result};

/// The bytes between vertex attributes, which all lie in one buffer.
const ATTRIBUTE_BYTES: u32 = 16;
/// The highest binding number. The drivers allocate for every number below the highest in use.
const MAX_BINDING: u32 = 65_535;

/// Vulkan's name for a stage.
pub(super) fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
    }
}

/// Refuses what the GPU cannot do. A driver checks none of it.
fn check(device: &Device, layout: &Layout, state: &State) -> Result<()> {
    let limits = &device.limits;
    let below = |what: &str, highest: Option<u32>, limit: u32| match highest {
        Some(highest) if highest >= limit => {
            Err(Error::new(format!("{what} {highest} is past the last, {}", limit - 1)))
        }
        _ => Ok(()),
    };
    below("descriptor set", layout.descriptors.keys().map(|key| key.0).max(), limits.max_bound_descriptor_sets)?;
    below("binding", layout.descriptors.keys().map(|key| key.1).max(), MAX_BINDING + 1)?;
    below("vertex input", layout.attributes.keys().copied().max(), limits.max_vertex_input_attributes)?;
    below("colour output", layout.colors.keys().copied().max(), limits.max_color_attachments)?;

    use vk::FormatFeatureFlags as Use;
    let uses = (layout.attributes.values().map(|format| (format, Use::VERTEX_BUFFER, "vertex attribute")))
        .chain(layout.colors.values().map(|format| (format, Use::COLOR_ATTACHMENT, "colour target")))
        .chain(state.depth.iter().map(|format| (format, Use::DEPTH_STENCIL_ATTACHMENT, "depth target")));
    for (format, wanted, what) in uses {
        // SAFETY: The GPU is this instance's.
        let has = unsafe { device.instance.get_physical_device_format_properties(device.physical, format.vulkan()) };
        let is_absent = format.vulkan() == vk::Format::UNDEFINED && wanted != Use::VERTEX_BUFFER;
        // Turnip offers its depth formats as colour targets too, for its own copies.
        let fits = format.is_depth() == (wanted == Use::DEPTH_STENCIL_ATTACHMENT);
        if !(fits && (has.buffer_features | has.optimal_tiling_features).contains(wanted) || is_absent) {
            return Err(Error::new(format!("this GPU has no {what} of format {format}")));
        }
    }
    let offered = limits.framebuffer_color_sample_counts.as_raw();
    if let Some(samples) = state.samples.filter(|samples| !samples.is_power_of_two() || samples & offered == 0) {
        return Err(Error::new(format!("this GPU has no targets of {samples} samples")));
    }
    if state.wave_size.is_some() && !device.sized_stages.contains(stage_flag(layout.modules[0].stage)) {
        return Err(Error::new("this driver chooses the wave size of this stage itself"));
    }
    Ok(())
}

/// Every binding is visible to every stage, as are all the push constants that the GPU has.
fn pipeline_layout(device: &Device, layout: &Layout) -> Result<vk::PipelineLayout> {
    let mut sets = Vec::new();
    for set in 0..layout.descriptors.keys().last().map_or(0, |&(set, _)| set + 1) {
        let binding = |(&(_, binding), &(ty, count)): (&(u32, u32), &(vk::DescriptorType, u32))| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(ty);
            binding.descriptor_count(count).stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings: Vec<_> = layout.descriptors.range((set, 0)..(set + 1, 0)).map(binding).collect();
        let create = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: The structure is filled, and outlives the call.
        sets.push(unsafe { device.handle.create_descriptor_set_layout(&create, None)? });
    }
    let size = device.limits.max_push_constants_size;
    let push = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size }];
    let create = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
    // SAFETY: The sets are this device's.
    Ok(unsafe { device.handle.create_pipeline_layout(&create, None)? })
}

/// A module's specialization constants, as Vulkan takes them.
fn constants(module: &Module) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (&constant_id, bytes) in &module.constants {
        entries.push(vk::SpecializationMapEntry { constant_id, offset: data.len() as u32, size: bytes.len() });
        data.extend(bytes);
        data.resize(data.len().next_multiple_of(size_of::<u64>()), 0);
    }
    (entries, data)
}

/// Compiles the pipeline, through a cache.
pub(super) fn compile(
    device: &Device,
    cache: vk::PipelineCache,
    layout: &Layout,
    state: &State,
) -> Result<vk::Pipeline> {
    check(device, layout, state)?;
    let constants: Vec<_> = layout.modules.iter().map(constants).collect();
    let constants: Vec<_> = constants
        .iter()
        .map(|(entries, data)| vk::SpecializationInfo::default().map_entries(entries).data(data))
        .collect();
    let mut stages = Vec::new();
    for (module, constants) in layout.modules.iter().zip(&constants) {
        // SAFETY: Invalid code can do no more than end this process.
        let code = unsafe {
            device.handle.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(module.words), None)?
        };
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(stage_flag(module.stage)).module(code);
        stages.push(stage.name(&module.entry).specialization_info(constants));
    }
    let mut lanes = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
    if let Some(size) = state.wave_size {
        lanes.required_subgroup_size = size;
        stages[0] = stages[0].push_next(&mut lanes);
    }
    stages.sort_by_key(|stage| stage.stage);

    let flags =
        vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
    let bindings = pipeline_layout(device, layout)?;
    let made = if layout.has(Stage::Compute) {
        let create = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(bindings);
        // SAFETY: The handles are this device's.
        unsafe { device.handle.create_compute_pipelines(cache, &[create], None) }
    } else {
        let create = vk::GraphicsPipelineCreateInfo::default().flags(flags).stages(&stages).layout(bindings);
        graphics(device, cache, create, layout, state)
    };
    Ok(made.map_err(|(_, result)| result)?[0])
}

/// Adds the fixed state of a plain pass: triangles, a depth test, no blending.
fn graphics(
    device: &Device,
    cache: vk::PipelineCache,
    create: vk::GraphicsPipelineCreateInfo,
    layout: &Layout,
    state: &State,
) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
    let attribute = |(&location, format): (&u32, &Format)| vk::VertexInputAttributeDescription {
        location,
        binding: 0,
        format: format.vulkan(),
        offset: ATTRIBUTE_BYTES * location,
    };
    let attributes: Vec<_> = layout.attributes.iter().map(attribute).collect();
    let stride = ATTRIBUTE_BYTES * device.limits.max_vertex_input_attributes;
    let buffers = [vk::VertexInputBindingDescription::default().stride(stride)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::SampleCountFlags::from_raw(state.samples.unwrap_or(1));
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
    let depth_test = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS);

    let targets = 0..layout.colors.keys().last().map_or(0, |last| last + 1);
    let colors: Vec<_> =
        targets.map(|at| layout.colors.get(&at).map_or(vk::Format::UNDEFINED, |it| it.vulkan())).collect();
    let writes = vec![
        vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
        colors.len()
    ];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
    let depth = state.depth.map_or(vk::Format::D32_SFLOAT, Format::vulkan);
    let has_stencil = state.depth.is_some_and(|format| format.to_string().ends_with("S8_UINT"));
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&colors)
        .depth_attachment_format(if depth == vk::Format::S8_UINT { vk::Format::UNDEFINED } else { depth })
        .stencil_attachment_format(if has_stencil { depth } else { vk::Format::UNDEFINED });

    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(match layout.has(Stage::Vertex) {
        true => Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS,
        false => Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE,
    });
    let mut create = create
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&raster)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_test)
        .color_blend_state(&blend)
        .push_next(&mut rendering);
    if layout.modules.len() == 1 {
        create = create.flags(create.flags | vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut parts);
    }
    // SAFETY: The handles are this device's, and every structure outlives the call.
    unsafe { device.handle.create_graphics_pipelines(cache, &[create], None) }
}
