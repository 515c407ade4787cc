<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" os_index="0" cpuset="0xf" complete_cpuset="0xf" nodeset="0x1f" complete_nodeset="0x1f" gp_index="1" allowed_cpuset="0xf" allowed_nodeset="0x1f">
  <object type="NUMANode" os_index="4" cpuset="0xf" complete_cpuset="0xf" nodeset="0x10" complete_nodeset="0x10" gp_index="2"/>
  <object type="Package" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x13" complete_nodeset="0x13" gp_index="3">
   <object type="Core" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x11" complete_nodeset="0x11" gp_index="4">
    <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="5"/>
    <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x11" complete_nodeset="0x11" gp_index="6"/>
    <object type="Bridge" gp_index="7" bridge_type="0-1" depth="0" bridge_pci="0000:[10-1f]">
     <object type="PCIDev" gp_index="8" pci_busid="0000:10:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
      <object type="OSDev" gp_index="9" name="mlx5_0" osdev_type="3"/>
     </object>
     <object type="Bridge" gp_index="100" bridge_type="1-1" depth="1" bridge_pci="0000:[11-11]" pci_busid="0000:10:01.0" pci_type="0604 [1000:c010] [0000:0000] 00">
      <object type="PCIDev" gp_index="10" pci_busid="0000:11:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
       <object type="OSDev" gp_index="11" name="mlx5_1" osdev_type="3"/>
      </object>
      <object type="PCIDev" gp_index="101" pci_busid="0000:11:01.0" pci_type="0302 [10de:2330] [10de:16c1] 00"/>
     </object>
    </object>
   </object>
   <object type="Core" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x12" complete_nodeset="0x12" gp_index="12">
    <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="13"/>
    <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x12" complete_nodeset="0x12" gp_index="14"/>
    <object type="Bridge" gp_index="15" bridge_type="0-1" depth="0" bridge_pci="0000:[20-2f]">
     <object type="PCIDev" gp_index="16" pci_busid="0000:22:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
      <object type="OSDev" gp_index="17" name="mlx5_2" osdev_type="3"/>
     </object>
    </object>
   </object>
  </object>
  <object type="Package" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x1c" complete_nodeset="0x1c" gp_index="18">
   <object type="Core" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x14" complete_nodeset="0x14" gp_index="19">
    <object type="NUMANode" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x4" complete_nodeset="0x4" gp_index="20"/>
    <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x14" complete_nodeset="0x14" gp_index="21"/>
   </object>
   <object type="Core" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x18" complete_nodeset="0x18" gp_index="22">
    <object type="NUMANode" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x8" complete_nodeset="0x8" gp_index="23"/>
    <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x18" complete_nodeset="0x18" gp_index="24"/>
    <object type="Bridge" gp_index="25" bridge_type="0-1" depth="0" bridge_pci="0000:[40-4f]">
     <object type="PCIDev" gp_index="26" pci_busid="0000:43:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
      <object type="OSDev" gp_index="27" name="mlx5_3" osdev_type="3"/>
     </object>
     <object type="PCIDev" gp_index="102" pci_busid="0000:4a:00.0" pci_type="0302 [10de:2330] [10de:16c1] 00"/>
    </object>
   </object>
  </object>
 </object>
 <distances2 type="NUMANode" nbobjs="4" kind="5" name="NUMALatency" indexing="os">
  <indexes length="8">0 1 2 3 </indexes>
  <u64values length="48">10 12 32 32 12 10 21 32 32 21 10 12 32 32 12 10 </u64values>
 </distances2>
</topology>
