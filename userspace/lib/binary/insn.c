// SPDX-License-Identifier: LGPL-2.1-or-later
#include "insn.h"
#include "insn_arm64.h"
#include "insn_x86.h"

bool insn_decode(int machine, const uint8_t *code, size_t size, uint64_t address, struct insn *insn)
{
	*insn = (struct insn){ .address = address };
	if (machine == EM_X86_64 || machine == EM_386)
		return x86_decode(machine == EM_X86_64, code, size, insn, NULL);
	return machine == EM_AARCH64 && arm64_decode(code, size, insn);
}

char *insn_format(int machine, const uint8_t *code, size_t size, uint64_t address)
{
	char *text = NULL;

	if (machine == EM_X86_64 || machine == EM_386)
		text = x86_format(machine == EM_X86_64, code, size, address);
	else if (machine == EM_AARCH64)
		text = arm64_format(code, size, address);
	return text ? text : g_strdup("(bad)");
}

bool insn_can_cause(const struct insn *insn, enum pmuskid_cause cause)
{
	switch (cause) {
	case PMUSKID_CAUSE_BRANCH:
		return insn->flow != FLOW_NEXT && insn->flow != FLOW_STOP;
	case PMUSKID_CAUSE_COND_BRANCH:
		return insn->flow == FLOW_COND;
	case PMUSKID_CAUSE_FAR_BRANCH:
		return insn->flow == FLOW_SYSCALL || insn->traits & INSN_FAR;
	case PMUSKID_CAUSE_BRANCH_MISS:
		return insn->flow == FLOW_COND || insn->flow == FLOW_INDIRECT_JUMP ||
		       insn->flow == FLOW_INDIRECT_CALL || insn->flow == FLOW_RETURN;
	case PMUSKID_CAUSE_CACHE_MISS:
		return insn->traits & (INSN_LOAD | INSN_STORE);
	case PMUSKID_CAUSE_LOAD:
		return insn->traits & INSN_LOAD;
	case PMUSKID_CAUSE_DIVIDE:
		return insn->traits & INSN_DIVIDE;
	default:
		return true;
	}
}
