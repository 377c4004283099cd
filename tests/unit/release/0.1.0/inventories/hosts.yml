train:
  hosts:
    gpu[01:64]:
  vars:
    ansible_ssh_common_args: -J bastion
    gpu_provision_settings:
      driver.version: 580
