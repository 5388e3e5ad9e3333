//! A Vulkan device of one of Mesa's drivers, and what it reports of a pipeline.
//!
//! The driver is opened without Vulkan's loader, so that no layer and no other driver takes part. Nothing is destroyed:
//! the process ends after one pipeline.

use std::ffi::{CStr, FromBytesUntilNulError};
use std::fmt::Write;
use std::path::Path;

use ash::khr::pipeline_executable_properties as executables;
use ash::vk;

use crate::capture::Gpu;
use crate::{Error, Result};

/// The titles and texts of a capture's sections.
pub(super) type Sections = Vec<(String, String)>;

/// An open device.
pub(super) struct Device {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub handle: ash::Device,
    pub limits: vk::PhysicalDeviceLimits,
    /// The stages whose wave size can be chosen.
    pub sized_stages: vk::ShaderStageFlags,
    /// The lines that name the GPU and the driver.
    identity: String,
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        Error::new(format!("Mesa answered VK_{result:?}"))
    }
}

fn string(text: Result<&CStr, FromBytesUntilNulError>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

impl Device {
    /// Opens a GPU through the driver in a library, with every core feature but robustness.
    pub fn open(library: &Path, gpu: Gpu) -> Result<Self> {
        let unloadable = |error: libloading::Error| Error::new(format!("cannot load Mesa's driver: {error}"));
        // SAFETY: The library is a Vulkan driver, and stays loaded. Each call gets live handles and filled structures.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(library).map_err(unloadable)?));
            let get_instance_proc_addr = *library.get(b"vk_icdGetInstanceProcAddr\0").map_err(unloadable)?;
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;

            let name = |it| string(instance.get_physical_device_properties(it).device_name_as_c_str());
            let all = instance.enumerate_physical_devices()?;
            let Some(physical) = all.into_iter().find(|&it| Gpu::from_device(&name(it)) == Ok(gpu)) else {
                return Err(Error::new(format!(
                    "this Mesa cannot stand in for {gpu}: `shirr get-mesa` gets one that can"
                )));
            };
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver).push_next(&mut sizes);
            instance.get_physical_device_properties2(physical, &mut properties);
            let limits = properties.properties.limits;
            let version = string(driver.driver_info_as_c_str());
            crate::capture::check_version(&version)
                .map_err(|error| Error::new(format!("{error}: `shirr get-mesa` gets one of those")))?;

            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut all =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
            instance.get_physical_device_features2(physical, &mut all);
            let core = all.features.robust_buffer_access(false);
            let (mut v11, mut v12, mut v13) = (v11, v12, v13.robust_image_access(false));
            (v11.p_next, v12.p_next, v13.p_next) = (std::ptr::null_mut(), std::ptr::null_mut(), std::ptr::null_mut());
            let mut libraries =
                vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default().graphics_pipeline_library(true);
            let mut reports =
                vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
            let extensions =
                [executables::NAME, ash::khr::pipeline_library::NAME, ash::ext::graphics_pipeline_library::NAME];
            let extensions = extensions.map(CStr::as_ptr);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let create = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .enabled_features(&core)
                .push_next(&mut v11)
                .push_next(&mut v12)
                .push_next(&mut v13)
                .push_next(&mut libraries)
                .push_next(&mut reports);
            let handle = instance.create_device(physical, &create, None)?;
            let identity = format!("name: {}\ndriver: {version}\n", name(physical));
            Ok(Self { instance, physical, handle, limits, sized_stages: sizes.required_subgroup_size_stages, identity })
        }
    }

    /// What the driver says of the first executable of a stage. Later ones are variants, such as that for binning.
    pub fn report(&self, pipeline: vk::Pipeline, stage: vk::ShaderStageFlags) -> Result<Sections> {
        let ask = executables::Device::new(&self.instance, &self.handle);
        // SAFETY: The pipeline is this device's, and each buffer has the size that the driver asked for.
        unsafe {
            let all = ask.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline))?;
            let Some((index, executable)) = (0..).zip(all).find(|(_, it)| it.stages.contains(stage)) else {
                return Err(Error::new("Mesa made no code for this shader: nothing uses its results"));
            };
            let (name, lanes) = (string(executable.name_as_c_str()), executable.subgroup_size);
            let device = format!("{}executable: {name}\nsubgroup size: {lanes}\n", self.identity);

            let which = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
            let mut statistics = String::new();
            for statistic in ask.get_pipeline_executable_statistics(&which)? {
                let value = match statistic.format {
                    vk::PipelineExecutableStatisticFormatKHR::BOOL32 => statistic.value.b32.to_string(),
                    vk::PipelineExecutableStatisticFormatKHR::INT64 => statistic.value.i64.to_string(),
                    vk::PipelineExecutableStatisticFormatKHR::FLOAT64 => statistic.value.f64.to_string(),
                    _ => statistic.value.u64.to_string(),
                };
                writeln!(statistics, "{}: {value}", string(statistic.name_as_c_str())).expect("a string has room");
            }

            // ash's call gives only the sizes.
            let mut texts = ask.get_pipeline_executable_internal_representations(&which)?;
            let mut buffers: Vec<Vec<u8>> = texts.iter().map(|text| vec![0; text.data_size + 1]).collect();
            for (text, buffer) in texts.iter_mut().zip(&mut buffers) {
                text.p_data = buffer.as_mut_ptr().cast();
            }
            let fill = ask.fp().get_pipeline_executable_internal_representations_khr;
            fill(self.handle.handle(), &which, &mut (texts.len() as u32), texts.as_mut_ptr()).result()?;
            let section = |(text, buffer): (&vk::PipelineExecutableInternalRepresentationKHR, &Vec<u8>)| {
                (string(text.name_as_c_str()), string(CStr::from_bytes_until_nul(buffer)) + "\n")
            };
            let first = [("Device".into(), device), ("Statistics".into(), statistics)];
            Ok(first.into_iter().chain(texts.iter().zip(&buffers).map(section)).collect())
        }
    }
}
