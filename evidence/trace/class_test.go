package trace

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKernelClasses(t *testing.T) {
	for expected, names := range map[string][]string{
		Attention: {"sage_fwd", "_sage_fwd_kernel", "flash_fwd_kernel", "triton_tem_fused_flex_attention_0", "fmha_cutlassF_gemm"},
		GEMM: {
			"bmm_Bfloat16_E2m1E2m1_Fp32_t128x16x256_sm100f", "triton_tem_fused_addmm_0", "triton_tem_fused__to_copy_mm_transpose_3", "triton_mm",
			"triton_tem_fused__scaled_dot_product_flash_attention_addmm_view_4", "triton_tem_fused_bmm_native_layer_norm_1", "aten::_addmm_activation",
			"cutlass::device_kernel<GemmUniversal<Copy_Atom<SM90_TMA_LOAD>>>", "aten::baddbmm", "aten::_scaled_mm",
		},
		Convolution: {"triton_tem_fused__to_copy_convolution_2", "aten::conv_transpose3d", "sm90_xmma_fprop_implicit_gemm"},
		Norm:        {"triton_red_fused__to_copy_mean_mul_pow_rsqrt_transpose_1", "triton_per_fused__to_copy_native_layer_norm_0", "rms_norm_transpose_kernel"},
		Reduction:   {"triton_per_fused__softmax__to_copy_2", "triton_red_fused_addmm_sum_transpose_1"},
		Elementwise: {
			"triton_poi_fused__to_copy_add_mul_transpose_3", "triton_poi_fused_convolution_silu_1", "triton_poi_fused_addmm_gelu_2", "triton_poi_fused_7",
			"triton_poi_fused__scaled_dot_product_flash_attention_mul_5", "triton_poi_fused_all_gather_into_tensor_mul_1", "rope_transpose_kernel",
		},
		Copy: {
			"triton_poi_fused__to_copy_transpose_0", "triton_poi_fused_cat_clone_12", "elementwise_kernel<direct_copy_kernel_cuda>", "CatArrayBatchedCopy",
			"Memcpy DtoD", "cudnn::nchwToNhwcKernel", "transpose_readWrite_alignment_kernel<cublasTransposeParams>", "aten::copy_",
		},
		Collective: {"ncclDevKernel_AllReduce"},
		View:       {"aten::transpose"},
		Other:      {"message_fwd", "gamma_kernel", "comm_kernel"},
	} {
		for _, name := range names {
			assert.Equal(t, expected, classifyWork(name), name)
		}
	}
}
