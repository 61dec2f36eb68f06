# SPDX-License-Identifier: GPL-2.0-only
# Install pmuskid on Debian hosts, run one command on each, and compare the results.
#
#   make deb
#   ansible-playbook -i INVENTORY scripts/lab.yml -e '{"pmuskid_command": "measure -e branches"}'
#
# A host that fails is named and left out of the comparison. docs/install.md
# lists the variables.

- name: Run pmuskid on every host
  hosts: all
  become: true
  gather_facts: false
  # No host waits for another's module to build.
  strategy: free
  vars:
    packages: "{{ pmuskid_packages | default(playbook_dir + '/../build/deb') }}"
    with_module: "{{ pmuskid_module | default(true) | bool }}"
  tasks:
    - name: Ask for the architecture and the kernel
      ansible.builtin.shell: dpkg --print-architecture && uname -r
      register: system
      changed_when: false

    - name: Choose the packages
      ansible.builtin.set_fact:
        debs: >-
          {{ query('fileglob', packages + '/pmuskid_*_' + system.stdout_lines[0] + '.deb') +
             (query('fileglob', packages + '/pmuskid-dkms_*.deb') if with_module else []) }}

    - name: Check that they were built
      ansible.builtin.assert:
        that: debs | length == (2 if with_module else 1)
        fail_msg: "{{ packages }} needs one version of the packages for {{ system.stdout_lines[0] }}: run 'make deb' on such a machine"
        quiet: true

    - name: Copy them
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: /var/cache/pmuskid/
        mode: "0644"
      loop: "{{ debs }}"
      register: copied

    # One call, so that the headers are there when DKMS builds.
    - name: Install them
      ansible.builtin.command:
        argv: >-
          {{ ['apt-get', 'install', '--yes', '--no-install-recommends', '--no-remove'] +
             (['linux-headers-' + system.stdout_lines[1]] if with_module else []) +
             copied.results | map(attribute='dest') | list }}
      environment:
        DEBIAN_FRONTEND: noninteractive
        LC_ALL: C
      register: apt
      changed_when: "'Setting up' in apt.stdout"

    - name: Load the module, in place of an older one
      ansible.builtin.shell: "{{ 'modprobe -r pmuskid && ' if apt is changed else '' }}modprobe pmuskid"
      when: with_module
      changed_when: apt is changed

    - name: Run pmuskid
      ansible.builtin.command: "pmuskid {{ pmuskid_command | default('measure') | regex_replace('^(\\S+)', '\\1 --json') }}"
      register: run
      changed_when: false

- name: Compare the hosts that answered
  hosts: localhost
  gather_facts: false
  vars:
    results: "{{ pmuskid_results | default(playbook_dir + '/../out/lab') }}"
    answered: "{{ groups.all | map('extract', hostvars) | selectattr('run.rc', 'defined') | selectattr('run.rc', '==', 0) | map(attribute='inventory_hostname') | list }}"
  tasks:
    - name: Create the results directory
      ansible.builtin.file:
        path: "{{ results }}"
        state: directory
        mode: "0755"

    - name: Save each host's result
      ansible.builtin.copy:
        content: "{{ hostvars[item].run.stdout | string }}"
        dest: "{{ results }}/{{ item }}.json"
        mode: "0644"
      loop: "{{ answered }}"

    - name: Compare them
      ansible.builtin.command:
        argv: "{{ ['pmuskid', 'compare', '--'] + answered | map('regex_replace', '$', '.json') | list }}"
        chdir: "{{ results }}"
      register: comparison
      changed_when: false
      when: answered | length > 1

    - name: Report
      ansible.builtin.debug:
        msg:
          comparison: "{{ comparison.stdout_lines | default('fewer than two hosts answered') }}"
          failed: "{{ groups.all | difference(answered) }}"
